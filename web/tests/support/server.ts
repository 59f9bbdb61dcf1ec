import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { createInterface } from "node:readline";

export const scratch = () => mkdtempSync(join(tmpdir(), "chronicle-web-"));
export const remove = (dir: string) => rmSync(dir, { recursive: true, force: true });

export interface Server {
  origin: string;
  /** The address of a page, with the token. */
  url(path: string): string;
  stop(): Promise<void>;
}

/** Starts the real binary, which serves the bundle that it was built with. */
export async function serve(args: string[], env: Record<string, string> = {}): Promise<Server> {
  const home = scratch();
  const binary = process.env.CHRONICLE_BIN ?? resolve(import.meta.dirname, "../../../chronicle");
  const child = spawn(binary, ["serve", ...args, "--listen", "127.0.0.1:0"], {
    env: {
      HOME: home,
      CHRONICLE_CACHE_DIR: join(home, "cache"),
      CHRONICLE_CONFIG: join(home, "config"),
      AWS_EC2_METADATA_DISABLED: "true",
      ...env,
    },
  });
  let log = "";
  child.stderr.on("data", (chunk) => {
    log = (log + chunk).slice(-4000);
  });
  const closed = once(child, "close");
  const [line] = await Promise.race([once(createInterface(child.stdout), "line"), closed]);
  if (typeof line !== "string") throw new Error(`chronicle serve ended: ${log}`);

  const { origin, search } = new URL(line);
  return {
    origin,
    url: (path) => `${origin}${path}${path.includes("?") ? "&" : "?"}${search.slice(1)}`,
    async stop() {
      child.kill();
      await closed;
      remove(home);
    },
  };
}
