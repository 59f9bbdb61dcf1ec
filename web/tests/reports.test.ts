import { expect, expectAccessible, rows, test } from "./support/test";

test("each chart of the overview leads to the runs behind it", async ({ page, visit }) => {
  await visit("/overview?prefix=evals");
  await expect(page.getByRole("link", { name: /^Mean reward/ })).toContainText("0.60"); // 9 of 15
  const rewards = page.getByRole("region", { name: "Rewards" });
  await expect(rewards.getByRole("row", { name: /heron-2/ })).toContainText(/ to .*0\.14.*7\/8/);
  // Eight runs of 200 + 300 + 400 tokens in and 30 out; the day between the jobs is empty.
  const day = page.getByRole("link", { name: "Mar 3, 2026: 7.44K" });
  await expect(page.getByRole("img", { name: "Mar 2, 2026: none" })).toBeVisible();
  await expectAccessible(page);

  await day.click();
  await expect(rows(page)).toHaveText(Array(8).fill(/heron-2/));
  await page.goBack();
  await rewards.getByRole("link", { name: "heron-1" }).click();
  await expect(rows(page)).toHaveText(Array(8).fill(/heron-1/));
  await page.goBack();

  const tools = page.getByRole("region", { name: "Tools" });
  await expect(tools.getByRole("row", { name: /edit/ })).toContainText("unknown");
  await tools.getByRole("link", { name: "30.4%" }).click(); // 7 of 23
  await expect(rows(page)).toHaveCount(7);
});

test("two folders get a verdict, and a task opens where its runs part", async ({ page, visit }) => {
  await visit("/compare?prefix=evals");
  await page.getByLabel("Baseline").selectOption("before");
  await page.getByLabel("Candidate").selectOption("after");
  const verdict = page.getByRole("region", { name: "Verdict" });
  await expect(verdict).toContainText("The candidate is worse");
  // Six of seven pairs fell and none rose: p = 2 / 2^6.
  await expect(verdict).toContainText(/−0\.857 over 7 paired tasks\. 95% interval .+ to .+, p = 0\.031/);
  await expectAccessible(page);
  await page.getByRole("button", { name: "Regressed 6" }).click();
  await expect(rows(page)).toHaveCount(6);

  await page.getByRole("link", { name: "cedar" }).click();
  await expect(page.getByText("The runs part at call 2")).toBeVisible();
  await expect(page.getByRole("region", { name: "Baseline" }).locator("[aria-current]")).toContainText("depth + 1");
  await expect(page.getByRole("region", { name: "Candidate" }).locator("[aria-current]")).toContainText(
    "Permission denied",
  );
  await expectAccessible(page);
});

test("two models are compared, either way round", async ({ page, visit }) => {
  await visit("/compare?prefix=evals&by=model&baseline=heron-1&candidate=heron-2");
  await expect(page.getByText("The candidate is worse")).toBeVisible();
  await page.getByRole("button", { name: "Swap the sides" }).click();
  await expect(page.getByText("The candidate is better")).toBeVisible();
});
