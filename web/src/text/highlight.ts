import bash from "highlight.js/lib/languages/bash";
import cpp from "highlight.js/lib/languages/cpp";
import diff from "highlight.js/lib/languages/diff";
import go from "highlight.js/lib/languages/go";
import ini from "highlight.js/lib/languages/ini";
import java from "highlight.js/lib/languages/java";
import json from "highlight.js/lib/languages/json";
import python from "highlight.js/lib/languages/python";
import rust from "highlight.js/lib/languages/rust";
import sql from "highlight.js/lib/languages/sql";
import typescript from "highlight.js/lib/languages/typescript";
import xml from "highlight.js/lib/languages/xml";
import yaml from "highlight.js/lib/languages/yaml";
import { createLowlight } from "lowlight";
import { type ComponentChildren, h } from "preact";

const lowlight = createLowlight({ bash, cpp, diff, go, ini, java, json, python, rust, sql, typescript, xml, yaml });
lowlight.registerAlias({ typescript: ["javascript", "js", "jsx", "mjs"], cpp: ["c", "h"], bash: ["shell"] });

type Node = ReturnType<typeof lowlight.highlight>["children"][number];

function toElement(node: Node): ComponentChildren {
  if (node.type === "text") return node.value;
  if (node.type !== "element") return null;
  return h("span", { class: [node.properties.className].flat().join(" ") }, node.children.map(toElement));
}

/** Colours code as spans of text. No markup is ever parsed. */
export function highlight(code: string, language: string): ComponentChildren {
  return lowlight.registered(language) ? lowlight.highlight(language, code).children.map(toElement) : code;
}
