import { readFileSync } from "node:fs";
import { defineConfig, type Plugin } from "vite";

/** Vite lists the licences of scripts only, and the fonts' must travel with them too. */
const fontLicenses: Plugin = {
  name: "font-licenses",
  generateBundle() {
    const texts = ["@fontsource-variable/inter", "@fontsource-variable/jetbrains-mono"].map(
      (font) => `## ${font}\n\n${readFileSync(`node_modules/${font}/LICENSE`, "utf8")}`,
    );
    this.emitFile({ type: "asset", fileName: "font-licenses.txt", source: texts.join("\n\n") });
  },
};

export default defineConfig({
  plugins: [fontLicenses],
  build: {
    // The styles use light-dark() and nesting as written.
    target: ["chrome123", "firefox128", "safari17.5"],
    // The Content-Security-Policy allows no data: URLs.
    assetsInlineLimit: 0,
    cssCodeSplit: false,
    modulePreload: { polyfill: false },
    license: { fileName: "licenses.txt" },
  },
  server: {
    proxy: {
      "/api": {
        target: process.env.CHRONICLE_URL ?? "http://127.0.0.1:8080",
        changeOrigin: false,
        headers: { Authorization: `Bearer ${process.env.CHRONICLE_TOKEN}` },
      },
    },
  },
});
