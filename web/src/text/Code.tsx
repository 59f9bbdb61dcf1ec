import Anser from "anser";
import type { ComponentChildren } from "preact";
import { useMemo } from "preact/hooks";
import { lazyModule } from "../lib/hooks";
import { CURSOR_CODES, clean } from "../lib/text";
import { CopyButton } from "../ui/Controls";

/** Longer code stays uncoloured: a grammar can take quadratic time. */
const MAX_HIGHLIGHTED = 12_000;

const useHighlighter = lazyModule(() => import("./highlight"));

function Block({ text, children, class: name = "" }: { text: string; children: ComponentChildren; class?: string }) {
  return (
    <div class={`code ${name}`}>
      <pre data-text>{children}</pre>
      <CopyButton text={clean(text)} />
    </div>
  );
}

export function Code({ text, language, class: name }: { text: string; language?: string; class?: string }) {
  const wanted = !!language && text.length <= MAX_HIGHLIGHTED;
  const highlighter = useHighlighter(wanted);
  const content = useMemo(
    () => (wanted && highlighter ? highlighter.highlight(clean(text), language.toLowerCase()) : clean(text)),
    [text, language, wanted, highlighter],
  );
  return (
    <Block text={text} class={name}>
      {content}
    </Block>
  );
}

/** Keeps a terminal's basic colours and bold, as classes of our own. Other codes, links too, do nothing. */
function colour(text: string): ComponentChildren {
  if (!text.includes("\x1b[")) return clean(text);
  return Anser.ansiToJson(text.replace(CURSOR_CODES, ""), { use_classes: true, remove_empty: true }).map((span, i) => {
    const hue = /red|green|yellow|blue|magenta|cyan/.exec(span.fg ?? "")?.[0];
    return (
      <span key={i} class={`${hue ? `ansi-${hue}` : ""} ${span.decorations.includes("bold") ? "ansi-bold" : ""}`}>
        {clean(span.content)}
      </span>
    );
  });
}

export function Terminal({ text }: { text: string }) {
  return <Block text={text}>{useMemo(() => colour(text), [text])}</Block>;
}
