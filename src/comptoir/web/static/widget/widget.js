// The chat bubble on a customer-facing site. A shadow root keeps its styles and the site's apart.
import { fill, h, outline, save } from '../shared/dom.js';
import { markdown } from '../shared/markdown.js';
import { Line } from './line.js';
import { WORDS } from './words.js';

export async function start(script) {
  const line = new Line(new URL(`widget/${encodeURIComponent(script.dataset.project || 'default')}`, script.src).href);
  const look = await line.call('').catch((error) => console.warn(`Comptoir: ${error.message}`));
  if (!look) return;
  const language = /^fr/i.test(script.dataset.lang || document.documentElement.lang || navigator.language) ? 'fr' : 'en';
  const host = h('comptoir-widget', { lang: language });
  host.style.setProperty('--comptoir-accent', look.color);
  host.style.setProperty('--comptoir-on-accent', isLight(look.color) ? '#000' : '#fff');
  const styles = ['../shared/markdown.css', 'widget.css'].map((name) => h('link', { rel: 'stylesheet', href: new URL(name, import.meta.url).href }));
  const root = host.attachShadow({ mode: 'open' });
  styles[1].onload = () => root.append(...build(line, look, language));
  root.append(...styles);
  if (!document.body) await new Promise((resolve) => addEventListener('DOMContentLoaded', resolve));
  document.body.append(host);
}

function isLight(color) {
  const [red, green, blue] = [1, 3, 5].map((at) => (parseInt(color.slice(at, at + 2), 16) / 255) ** 2.2);
  return 0.2126 * red + 0.7152 * green + 0.0722 * blue > 0.179;
}

function build(line, look, language) {
  const t = WORDS[language];
  const title = look.title || t.title;
  const log = h('div', { role: 'log' }, h('div.message.system', look.greeting || t.greeting));
  const status = h('p.status', { role: 'status' });
  const card = contactCard(line, t, status);
  const scroller = h('div.scroller', { tabindex: 0 }, log, card, status);
  const input = h('textarea', { rows: 1, maxlength: 4000, 'aria-label': t.write, placeholder: t.write, onkeydown });
  const sender = h('button.send', { 'aria-label': t.send }, outline('M12 19V5M5 12l7-7 7 7'));
  const form = h('form.composer', { onsubmit }, input, sender);
  const closer = h('button', { type: 'button', 'aria-label': t.close, onclick: () => show(false) }, outline('M6 6l12 12M18 6L6 18'));
  const panel = h('div.panel', { role: 'dialog', 'aria-label': title, hidden: true }, h('div.top', h('strong', title), closer), scroller, form);
  const launcher = h('button.launcher', { type: 'button', 'aria-label': t.open, onclick: () => show(true) }, outline('M4 5h16v11H10l-6 4z'));
  let unsent = null;

  function show(open) {
    [panel.hidden, launcher.hidden] = [!open, open];
    launcher.classList.remove('unread');
    (open ? input : launcher).focus();
    scroller.scrollTop = scroller.scrollHeight;
  }

  function hear({ messages, wantsContact }, live) {
    log.append(...messages.map((message) => bubble(message, t)));
    card.hidden = !wantsContact || 'dismissed' in card.dataset;
    if (!messages.length) return;
    const answered = messages.at(-1).author !== 'customer';
    const withAgent = !wantsContact && !log.querySelector('.operator');
    fill(status, live && !answered && withAgent && t.working);
    if (live && answered && panel.hidden) launcher.classList.add('unread');
    scroller.scrollTop = scroller.scrollHeight;
  }

  function onkeydown(event) {
    if (event.key === 'Enter' && !event.shiftKey && !event.isComposing) onsubmit(event);
  }

  async function onsubmit(event) {
    event.preventDefault();
    const text = input.value.trim();
    if (!text || input.readOnly) return;
    // A retry keeps its id, so a message whose receipt was lost is not stored twice.
    if (unsent?.text !== text) unsent = { text, id: crypto.getRandomValues(new Uint32Array(3)).join('-') };
    input.readOnly = true;
    try {
      await line.send({ ...unsent, language, page: (location.origin + location.pathname).slice(0, 500) });
      [input.value, unsent] = ['', null];
      if (status.textContent !== t.working) fill(status);
      line.follow(hear);
    } catch (error) {
      fill(status, error.status === 429 ? t.tooFast : t.failed);
    }
    input.readOnly = false;
  }

  // The site's own shortcuts must not fire while a visitor types.
  panel.addEventListener('keydown', (event) => (event.key === 'Escape' ? show(false) : event.stopPropagation()));
  line.follow(hear);
  return [panel, launcher];
}

function bubble(message, t) {
  if (message.type === 'attachment') {
    const bytes = () => Uint8Array.from(atob(message.base64), (character) => character.charCodeAt(0));
    const onclick = () => save(new Blob([bytes()]), message.filename);
    return h('button.file', { type: 'button', onclick }, outline('M12 4v12M7 11l5 5 5-5M5 20h14'), message.filename);
  }
  const titles = [...new Set(message.sources?.map((source) => source.title))];
  return h(
    `div.message.${message.author}`,
    t[message.author] && h('small', t[message.author]),
    message.markdown ? markdown(message.text) : h('div.plain', message.text),
    titles.length > 0 && h('small', t.sources, titles.join(', ')),
  );
}

function contactCard(line, t, status) {
  const field = (name, type, maxlength) => h('label', t[name], h('input', { name, type, maxlength, autocomplete: type === 'text' ? name : type }));
  const dismiss = () => Object.assign(card, { hidden: true }).dataset.dismissed = '';
  const card = h(
    'form.contact',
    { hidden: true, onsubmit },
    h('p', t.contact),
    field('name', 'text', 200),
    field('email', 'email', 254),
    field('phone', 'tel', 40),
    h('div', h('button.primary', t.leave), h('button', { type: 'button', onclick: dismiss }, t.later)),
  );

  async function onsubmit(event) {
    event.preventDefault();
    try {
      await line.call('/contact', Object.fromEntries(new FormData(card)));
      dismiss();
      fill(status, t.thanks);
    } catch (error) {
      fill(status, error.status === 400 ? t.needed : t.failed);
    }
  }

  return card;
}
