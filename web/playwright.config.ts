import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { defineConfig } from "@playwright/test";

/** $CHROMIUM, else the one on PATH, else Playwright's own. */
const chromium =
  process.env.CHROMIUM ??
  process.env.PATH?.split(delimiter)
    .map((dir) => join(dir, "chromium"))
    .find(existsSync);

export default defineConfig({
  workers: 1,
  forbidOnly: !!process.env.CI,
  reporter: "list",
  timeout: 60_000,
  expect: { timeout: 15_000 },
  use: {
    viewport: { width: 1440, height: 900 },
    timezoneId: "UTC",
    launchOptions: {
      executablePath: chromium,
      args: [
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
        "--disable-quic",
        "--disable-gpu",
        "--no-first-run",
      ],
    },
  },
  projects: [
    { name: "tests", testMatch: "tests/*.test.ts" },
    { name: "bench", testMatch: "bench/*.bench.ts", timeout: 900_000, expect: { timeout: 600_000 } },
    { name: "screenshots", testMatch: "tests/screenshots.ts", use: { deviceScaleFactor: 1.5 } },
  ],
});
