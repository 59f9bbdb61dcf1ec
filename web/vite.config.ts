import { defineConfig } from "vite";

export default defineConfig({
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
