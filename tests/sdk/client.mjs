// The TypeScript SDK as `story.py` drives it. Arguments: 1 or 2, then the binary for `ambit stdio`.
import { createInterface } from "node:readline";

const [major, binary] = process.argv.slice(2);
const { AMBIT_URL, AMBIT_TOKEN } = process.env;

const modules =
  major === "1"
    ? ["sdk/client/index.js", "sdk/client/streamableHttp.js", "sdk/client/stdio.js"]
    : ["client", "client/stdio"];
const loaded = await Promise.all(modules.map((name) => import(`@modelcontextprotocol/${name}`)));
const { Client, StdioClientTransport, StreamableHTTPClientTransport } = Object.assign({}, ...loaded);

const transport = binary
  ? new StdioClientTransport({ command: binary, args: ["stdio"], env: { AMBIT_URL, AMBIT_TOKEN } })
  : new StreamableHTTPClientTransport(new URL("/mcp", AMBIT_URL), {
      requestInit: { headers: { Authorization: `Bearer ${AMBIT_TOKEN}` } },
    });
const options = major === "1" ? {} : { versionNegotiation: { mode: "auto" } };
const client = new Client({ name: "story", version: "1" }, options);
await client.connect(transport);

const say = (message) => console.log(JSON.stringify(message));
const protocol = major === "1" ? transport.protocolVersion : client.getNegotiatedProtocolVersion();
say({ protocol, tools: (await client.listTools()).tools.map((tool) => tool.name) });
for await (const line of createInterface({ input: process.stdin })) {
  try {
    say({ result: await client.callTool(JSON.parse(line)) });
  } catch ({ code, message, data }) {
    say({ error: { code, message, data } });
  }
}
await client.close();
