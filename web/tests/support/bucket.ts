import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";

const MODIFIED = new Date("2026-03-01T00:00:00Z");

function listing(objects: Record<string, string>, query: URLSearchParams): string {
  const prefix = query.get("prefix") ?? "";
  const entries = new Set<string>();
  for (const [key, body] of Object.entries(objects).sort()) {
    if (!key.startsWith(prefix)) continue;
    const slash = query.get("delimiter") ? key.indexOf("/", prefix.length) : -1;
    entries.add(
      slash >= 0
        ? `<CommonPrefixes><Prefix>${key.slice(0, slash + 1)}</Prefix></CommonPrefixes>`
        : `<Contents><Key>${key}</Key><Size>${Buffer.byteLength(body)}</Size><ETag>"1"</ETag>` +
            `<LastModified>${MODIFIED.toISOString()}</LastModified></Contents>`,
    );
  }
  return `<ListBucketResult><IsTruncated>false</IsTruncated>${[...entries].join("")}</ListBucketResult>`;
}

/** As much of S3 as reading takes, on loopback. A test can hold its replies back, or have it refuse. */
export async function startBucket(objects: Record<string, string>) {
  const bucket = {
    /** A request is answered when the promise that this gives for it settles. */
    before: (_url: URL): Promise<void> | undefined => undefined,
    refuse: false,
  };
  const server = createServer(async (request, response) => {
    const url = new URL(request.url ?? "", "http://127.0.0.1");
    await bucket.before(url);
    const fail = (status: number, code: string) =>
      response.writeHead(status).end(`<Error><Code>${code}</Code><Message>${code}</Message></Error>`);
    if (bucket.refuse) return fail(403, "AccessDenied");
    if (url.searchParams.has("list-type")) return response.end(listing(objects, url.searchParams));
    const body = objects[url.pathname.split("/").slice(2).join("/")];
    if (body === undefined) return fail(404, "NoSuchKey");
    response.writeHead(200, {
      ETag: '"1"',
      "Last-Modified": MODIFIED.toUTCString(),
      "Content-Length": Buffer.byteLength(body),
    });
    response.end(body);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");

  return Object.assign(bucket, {
    uri: "s3://runs",
    env: {
      AWS_ENDPOINT_URL: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
      AWS_ACCESS_KEY_ID: "dummy",
      AWS_SECRET_ACCESS_KEY: "dummy",
      AWS_REGION: "us-east-1",
    },
    /** Holds back the requests that match, until the function that it returns is called. */
    hold(matches: (url: URL) => boolean = () => true) {
      let release = () => {};
      const released = new Promise<void>((resolve) => {
        release = resolve;
      });
      bucket.before = (url) => (matches(url) ? released : undefined);
      return release;
    },
    stop() {
      server.closeAllConnections();
      server.close();
    },
  });
}
