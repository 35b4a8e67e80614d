// Serves the page, and passes its calls on to Comptoir with the key.
import { createServer } from 'node:http';
import { pipeline } from 'node:stream/promises';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';

const { COMPTOIR_API_KEY, COMPTOIR_API_URL = 'http://127.0.0.1:31416', AGENT = 'piqline', PORT = 5173 } = process.env;
const origin = `http://127.0.0.1:${PORT}`;
const page = `<!doctype html><meta charset="utf-8"><title>Chat</title><link rel="icon" href="data:,">
<main style="font-family: system-ui; max-width: 40rem; margin: 2rem auto"></main><script src="/chat.js"></script>`;
const entry = fileURLToPath(new URL('chat.jsx', import.meta.url));
const [script] = (await build({ entryPoints: [entry], bundle: true, jsx: 'automatic', write: false })).outputFiles;

async function relay(request, response) {
  // Another site's page must not spend the key.
  if (request.headers.origin !== origin) return response.writeHead(403).end(`Open ${origin}`);
  const hangUp = new AbortController();
  response.on('close', () => hangUp.abort());
  const turn = await fetch(`${COMPTOIR_API_URL}/api/v1/agents/${AGENT}`, {
    method: 'POST',
    headers: { authorization: `Bearer ${COMPTOIR_API_KEY}` },
    body: request,
    duplex: 'half',
    signal: hangUp.signal,
  });
  if (!turn.ok) return response.writeHead(turn.status).end((await turn.json()).error);
  await pipeline(turn.body, response.writeHead(200, { 'content-type': 'text/event-stream' }));
}

createServer((request, response) => {
  if (request.url === '/api/chat') {
    relay(request, response).catch(() => response.headersSent || response.writeHead(502).end('Comptoir is unreachable.'));
  } else if (request.url === '/chat.js') {
    response.writeHead(200, { 'content-type': 'text/javascript' }).end(script.contents);
  } else {
    response.writeHead(200, { 'content-type': 'text/html' }).end(page);
  }
}).listen(PORT, '127.0.0.1', () => console.log(origin));
