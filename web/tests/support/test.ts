import { AxeBuilder } from "@axe-core/playwright";
import { test as base, expect, type Page } from "@playwright/test";
import { write } from "./atif";
import { FILES } from "./data";
import { remove, type Server, scratch, serve } from "./server";

export { expect };

interface Fixtures {
  /** Opens a page of the shared server. */
  visit(path: string): Promise<unknown>;
  /** Console errors that this test brings about on purpose. Any other fails it. */
  expectedErrors: RegExp[];
}

export const test = base.extend<Fixtures, { server: Server }>({
  server: [
    // biome-ignore lint/correctness/noEmptyPattern: Playwright reads a fixture's needs from this pattern
    async ({}, use) => {
      const root = scratch();
      write(root, FILES);
      const server = await serve([root]);
      await use(server);
      await server.stop();
      remove(root);
    },
    { scope: "worker" },
  ],

  visit: ({ page, server }, use) => use((path) => page.goto(server.url(path))),

  expectedErrors: [
    async ({ page }, use) => {
      const problems: string[] = [];
      let home: string | undefined;
      page.on("console", (message) => message.type() === "error" && problems.push(message.text()));
      page.on("pageerror", (error) => problems.push(String(error)));
      page.on("request", (request) => {
        const { origin } = new URL(request.url());
        home ??= origin;
        if (origin !== home) problems.push(`a request to ${request.url()}`);
      });
      const expected: RegExp[] = [];
      await use(expected);
      expect(problems.filter((problem) => !expected.some((pattern) => pattern.test(problem)))).toEqual([]);
    },
    { auto: true },
  ],
});

/** Fails if axe finds anything serious in either theme. */
export async function expectAccessible(page: Page) {
  for (const colorScheme of ["dark", "light"] as const) {
    await page.emulateMedia({ colorScheme });
    const axe = new AxeBuilder({ page }).setLegacyMode();
    const { violations } = await (colorScheme === "dark" ? axe.withRules("color-contrast") : axe).analyze();
    const serious = violations.filter(({ impact }) => impact === "serious" || impact === "critical");
    expect(
      serious.flatMap(({ id, nodes }) => nodes.map((node) => `${id}: ${node.html} ${node.failureSummary}`)),
    ).toEqual([]);
  }
}

export const rows = (page: Page) => page.getByRole("rowgroup").getByRole("row");
export const step = (page: Page, id: number) => page.getByRole("article", { name: `Step ${id}`, exact: true });
export const goTo = (page: Page, name: string) =>
  page.getByRole("navigation", { name: "Pages" }).getByRole("link", { name, exact: true }).click();
