// The chat page: one conversation at a time, on the ask API.
import { fill, h, pause, remembered } from '../shared/dom.js';
import { call, events, get, health, request } from '../app/api.js';
import { brand, frame, inPlace, opener, parameter, switches } from '../app/frame.js';
import { icon } from '../app/icons.js';
import { t } from '../app/language.js';
import { empty, notice } from '../app/ui.js';
import { Answer } from './answer.js';
import { Composer, chip, encoded } from './composer.js';
import { sessionList } from './sessions.js';

const NEW = t('Nouvelle conversation', 'New conversation');
const main = h('main');
const title = h('h1.clip.grow');
const thread = h('div.thread');
const scroller = h('div.scroller', { tabindex: 0 }, thread);
const announcer = h('p.unseen', { 'aria-live': 'polite' });
const agents = h('select', { 'aria-label': 'Agent', onchange: chooseAgent });
const composer = new Composer(main, send, () => call('POST', `/api/sessions/${current.id}/cancel`));
const sessions = sessionList(open);
let state = { agents: [] };
/** The conversation on screen. Work for one that was left goes on, and no longer touches the page. */
let current;

function chooseAgent() {
  remembered('agent', agents.value);
  if (!current.id) return welcome();
  history.pushState(null, '', '/chat');
  open();
}

function welcome() {
  const agent = state.agents.find(({ id }) => id === agents.value);
  const setUp = h('a', { href: '/console?view=models' }, t('Voir les modèles', 'See the models'));
  fill(thread,
    agent && empty(agent.name, agent.description || t('Écrivez un premier message.', 'Write a first message.')),
    state.why && notice('bad', state.why, ' ', setUp),
    agent?.warning && notice('warn', agent.warning));
}

function name(text) {
  title.textContent = text;
  document.title = `${text} · Comptoir`;
}

function prompt(text, files) {
  return h('div.prompt', files.map((file) => chip(file.name, file.size ?? file.bytes)), h('div.typed', text));
}

function actionsFor(text, files) {
  const decide = (id, approved) =>
    run(prompt(approved ? t('✓ Approuvé', '✓ Approved') : t('✗ Refusé', '✗ Declined'), []), actionsFor(), async () =>
      request('POST', `/api/sessions/${current.id}/approvals/${id}`, { approved, stream: true }));
  const again = text && { retry: () => ask(text, files), edit: () => composer.restore(text, files) };
  return { say: (choice) => ask(choice, []), decide, ...again };
}

async function open() {
  const mine = (current = { id: parameter('session') });
  composer.open(mine.id);
  composer.busy = false;
  sessions.refresh();
  name(NEW);
  if (!mine.id) return welcome(), composer.input.focus();
  await load(mine).catch((error) => {
    if (current !== mine) return;
    if (error.status === 404) mine.id = null;
    fill(thread, notice('bad', error.message));
  });
}

async function load(mine) {
  const { session } = await get(`/api/sessions/${encodeURIComponent(mine.id)}`);
  if (current !== mine) return;
  name(session.title);
  agents.value = session.agent;
  fill(thread);
  pinned = true;
  for (const turn of session.turns) {
    const actions = turn.decision ? actionsFor() : actionsFor(turn.prompt, []);
    const asked = prompt(turn.prompt, turn.attachments);
    if (turn.status === 'running') return void run(asked, actions, () => request('GET', `/api/sessions/${mine.id}/stream`), { following: true });
    mine.last?.retire();
    mine.last = Answer.stored(turn, actions);
    thread.append(asked, mine.last.element);
  }
}

async function send(text, files) {
  const { key } = composer;
  composer.set('', [], false);
  const forget = () => remembered(key) === text && remembered(key, '');
  await ask(text, files, { begun: forget, refused: () => composer.restore(text, files) });
}

function ask(text, files, hooks) {
  if (!current.id) fill(thread);
  const whose = current.id ? { sessionId: current.id } : { agent: agents.value || undefined };
  const post = async () => request('POST', '/api/ask', { prompt: text, ...whose, stream: true, attachments: await Promise.all(files.map(encoded)) });
  return run(prompt(text, files), actionsFor(text, files), post, hooks);
}

async function run(asked, actions, start, { begun, refused, following } = {}) {
  const [mine, answer] = [current, new Answer(actions)];
  if (mine.running) return;
  thread.append(asked, answer.element);
  composer.fail(null);
  [pinned, mine.running, composer.busy, composer.stopper.disabled] = [true, true, true, !following];
  const response = await start().catch((error) => error);
  if (response instanceof Error) {
    for (const element of [asked, answer.element]) element.remove();
    if (current === mine) refused?.(), composer.fail(response.message);
  } else if (response.status !== 204) {
    mine.last?.retire();
    mine.last = answer;
    await listen(mine, response, answer, asked, begun).catch(() => {});
  }
  mine.running = false;
  sessions.refresh();
  if (current !== mine) return;
  composer.busy = false;
  if (answer.ended) fill(announcer, answer.error ? '' : t('Réponse reçue : ', 'Answer received: ') + answer.body.textContent.slice(0, 300));
  else if (!(response instanceof Error)) await reconnect(mine, answer);
}

async function listen(mine, response, answer, asked, begun) {
  let waiting = true;
  for await (const chunk of events(response)) {
    // A turn that has begun goes on without its listener. One that waits would leave the queue.
    if (current !== mine && !waiting) return;
    answer.take(chunk);
    if (chunk.type === 'start' && current === mine) {
      if (!mine.id) name(asked.lastChild.textContent.slice(0, 80));
      mine.id = chunk.messageMetadata.sessionId;
      history.replaceState(null, '', `/chat?session=${mine.id}`);
      [composer.key, composer.stopper.disabled] = [`draft:${mine.id}`, false];
      sessions.refresh();
    } else if (waiting && !['start', 'data-queue'].includes(chunk.type)) {
      waiting = false;
      begun?.();
    }
  }
}

/** The turn goes on without its listener, so its session has the rest. */
async function reconnect(mine, answer) {
  for (let attempt = 0; mine.id && attempt < 4 && current === mine && !mine.running; attempt++) {
    await pause(500 * 2 ** attempt);
    if (await load(mine).then(() => true, () => false)) return;
  }
  answer.end(t('La connexion a été perdue.', 'The connection was lost.'));
}

// The view follows a growing answer, unless the reader has scrolled up.
let pinned = true;
let lastTop = 0;
scroller.addEventListener('scroll', () => {
  const atEnd = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 40;
  pinned = atEnd || (pinned && scroller.scrollTop >= lastTop);
  lastTop = scroller.scrollTop;
});
new ResizeObserver(() => pinned && (scroller.scrollTop = scroller.scrollHeight)).observe(thread);

state = await health().catch((error) => ({ why: error.message, agents: [] }));
composer.limits = state.limits ?? composer.limits;
fill(agents, state.agents.filter((agent) => agent.enabled).map(({ id, name }) => h('option', { value: id }, name)));
agents.value = [parameter('agent'), remembered('agent'), 'web-agent'].find((id) => state.agents.some((agent) => agent.enabled && agent.id === id)) ?? '';

fill(main, h('div.top', opener(), title, agents), scroller, composer.element, announcer);
const starter = Object.assign(inPlace('/chat', open, icon('add'), NEW), { className: 'button' });
frame([brand(), starter, sessions.elements, h('a.link', { href: '/console' }, icon('overview'), 'Console'), switches()], main);
addEventListener('popstate', open);
open();
