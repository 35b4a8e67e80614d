#!/usr/bin/env node
// Comptoir's client for Node 18+, with no dependencies. No call throws, and an `ok` answer is never blank.
//
//   const agent = require('./scripts/agent');
//   const r = await agent.ask('Rédige la relance', { agent: 'followup-agent' });
//   console.log(r.ok ? r.answer : r.error);
//
// It reads COMPTOIR_URL and COMPTOIR_PASSWORD. In a package with "type": "module", rename it agent.cjs.
'use strict';

const fs = require('node:fs');
const path = require('node:path');
const { parseArgs } = require('node:util');

const DEFAULT_URL = 'http://127.0.0.1:3060';
// Twenty turns ahead in the queue and then our own, at ten minutes each.
const ASK_WAIT_MS = (21 * 600 + 60) * 1000;
const OTHER_WAIT_MS = 30 * 1000;
const MAX_FILE_BYTES = 10 * 2 ** 20;

const USAGE = `Usage: node scripts/agent.js health | agents [--json]
       node scripts/agent.js ask TEXT [--agent ID] [--file PATH]... [--session ID] [--no-session] [--json]
TEXT may be - to read stdin.`;

const failure = (code, error, more) => ({ ...more, ok: false, code, error });

function interpret(httpStatus, text) {
  let data;
  try {
    data = JSON.parse(text);
  } catch {
    data = null;
  }
  if (typeof data?.ok !== 'boolean') {
    const said = text.replace(/\s+/g, ' ').trim().slice(0, 200);
    return failure('bad_response', `HTTP ${httpStatus}, and not from Comptoir: ${said}`, { httpStatus });
  }
  if (data.ok && httpStatus < 300) return { ...data, httpStatus };
  return failure(data.code || 'unhealthy', data.error || data.why || `HTTP ${httpStatus}`, { ...data, httpStatus });
}

// Built on node:http, because fetch gives up on any response that takes over five minutes to begin.
function send(method, route, body, options, defaultWaitMs) {
  return new Promise((resolve) => {
    const base = options.url || process.env.COMPTOIR_URL || DEFAULT_URL;
    const password = options.password || process.env.COMPTOIR_PASSWORD;
    const waitMs = Math.min(options.waitMs || defaultWaitMs, 2 ** 31 - 1);
    const url = new URL(base.replace(/\/+$/, '') + route);
    const payload = body && Buffer.from(JSON.stringify(body));
    const request = require(url.protocol === 'https:' ? 'node:https' : 'node:http').request(url, {
      method,
      agent: false,
      headers: payload ? { 'content-type': 'application/json', 'content-length': payload.length } : {},
      ...(password && { auth: `${process.env.COMPTOIR_USER || 'comptoir'}:${password}` }),
    });
    const finish = (result) => {
      clearTimeout(timer);
      resolve(result);
      request.destroy();
    };
    const timer = setTimeout(
      () => finish(failure('client_timeout', `Comptoir did not answer within ${waitMs / 1000} s.`)),
      waitMs,
    );
    const lost = (error) =>
      finish(failure('unreachable', `Cannot reach Comptoir at ${url.host}: ${error.code || error.message}. Is it running?`));
    request.on('error', lost);
    // Keeps a silent connection open through NATs and firewalls.
    request.on('socket', (socket) => socket.setKeepAlive(true, 30 * 1000));
    request.on('response', (response) => {
      const chunks = [];
      response.on('data', (chunk) => chunks.push(chunk));
      response.on('error', lost);
      response.on('end', () => finish(interpret(response.statusCode, Buffer.concat(chunks).toString())));
    });
    if (payload) request.setHeader('connection', 'keep-alive');
    request.end(payload);
  });
}

function attachment(file) {
  if (fs.statSync(file).size > MAX_FILE_BYTES) throw new Error(`${file} is over the limit of 10 MB for an attachment`);
  return { name: path.basename(file), data: fs.readFileSync(file).toString('base64') };
}

const neverThrowing = (call) => async (...args) => {
  try {
    return await call(...args);
  } catch (error) {
    if (error.syscall) return failure('unreadable_file', `Cannot read ${error.path}: ${error.code}.`);
    return failure('invalid_request', `The request cannot be sent: ${error.message}.`);
  }
};

/** Options: agent, sessionId, session, timeoutMs, attachments, files (paths), url, password, waitMs. */
const ask = neverThrowing(async (prompt, options = {}) => {
  const { agent, sessionId, session, timeoutMs } = options;
  const attachments = [...(options.attachments || []), ...(options.files || []).map(attachment)];
  const body = { prompt, agent, sessionId, session, timeoutMs, attachments };
  const result = await send('POST', '/api/ask', body, options, ASK_WAIT_MS);
  if (result.ok && !(typeof result.answer === 'string' && result.answer.trim())) {
    return failure('empty_answer', 'The agent gave an empty answer.', { httpStatus: result.httpStatus });
  }
  return result;
});
const health = neverThrowing((options = {}) => send('GET', '/api/health', null, options, OTHER_WAIT_MS));
const agents = neverThrowing((options = {}) => send('GET', '/api/agents', null, options, OTHER_WAIT_MS));

async function readStdin() {
  const chunks = [];
  for await (const chunk of process.stdin) chunks.push(chunk);
  return new TextDecoder('utf-8', { fatal: true }).decode(Buffer.concat(chunks));
}

async function main() {
  const { values, positionals } = parseArgs({
    allowPositionals: true,
    options: {
      agent: { type: 'string' },
      file: { type: 'string', multiple: true },
      session: { type: 'string' },
      'no-session': { type: 'boolean' },
      json: { type: 'boolean' },
    },
  });
  const [command, ...words] = positionals;
  const text = words.join(' ');
  const options = { agent: values.agent, files: values.file, sessionId: values.session, session: !values['no-session'] };
  const commands = {
    health: [health, (r) => JSON.stringify(r, null, 2)],
    agents: [agents, (r) => r.agents.map((a) => `${a.id.padEnd(16)}${a.enabled ? '' : '(disabled) '}${a.description}`).join('\n')],
    ask: [async () => ask(text === '-' ? await readStdin() : text, options), (r) => r.answer],
  };
  if (!Object.hasOwn(commands, command)) throw new Error(command ? `Unknown command: ${command}` : 'No command.');
  const [call, render] = commands[command];
  const result = await call();
  process.exitCode = result.ok ? 0 : 1;
  if (values.json) return console.log(JSON.stringify(result, null, 2));
  if (!result.ok) return console.error(result.error);
  const output = render(result);
  console.log(process.stdout.isTTY ? output.replace(/[\0-\x08\x0b-\x1f\x7f-\x9f]/g, '') : output);
  for (const warning of [result.session?.warning, result.warning]) if (warning) console.error(`warning: ${warning}`);
  if (result.sessionId) console.error(`session: ${result.sessionId}`);
}

module.exports = { ask, health, agents };

if (require.main === module) {
  main().catch((error) => {
    console.error(`${error.message}\n${USAGE}`);
    process.exitCode = 1;
  });
}
