// One ticket: its conversation, what triage found, and the operator's reply.
import { fill, h, remembered } from '../shared/dom.js';
import { markdown } from '../shared/markdown.js';
import { confirmRemoval, dialog, field } from '../app/forms.js';
import { icon } from '../app/icons.js';
import { moment, size, t } from '../app/language.js';
import { button, iconButton, notice, sourceList, when } from '../app/ui.js';
import { api, can } from './context.js';
import { AUTHORS, CHANNELS, REASONS, badges, customerOf } from './tickets.js';

export function openCase(pane, id, leave) {
  const path = `/admin/tickets/${encodeURIComponent(id)}`;
  const [top, lines, controls, drafted] = [h('div.row.case-top'), h('div.lines', { role: 'log', tabindex: 0 }), h('div.row'), h('div.stack')];
  const about = h('div.stack.about', { tabindex: 0 });
  const label = t('Votre réponse', 'Your reply');
  const keep = (text) => remembered(`reply:${id}`, text, 'sessionStorage');
  const input = h('textarea', { rows: 3, 'aria-label': label, placeholder: label, value: keep(), oninput: () => keep(input.value) });
  input.addEventListener('keydown', (event) => event.key === 'Enter' && (event.ctrlKey || event.metaKey) && controls.firstChild.click());
  const reply = h('div.stack.reply', drafted, input, controls);
  const blobs = [];
  let [last, drawn, offered, closed] = [0, '', '', false];

  async function act(action, body) {
    await api.post(`${path}/${action}`, body);
    if (body?.text && input.value === body.text) keep((input.value = ''));
    await refresh();
  }

  function attachment(message) {
    const file = `${path}/files/${message.id}`;
    const kind = /^image\/(png|jpeg|gif|webp)$/.test(message.mime) ? 'img' : message.mime.startsWith('audio/') && 'audio';
    const media = kind && h(kind, kind === 'img' ? { alt: message.filename } : { controls: true });
    if (media) api.open(file).then(async (response) => blobs.push((media.src = URL.createObjectURL(await response.blob()))), () => {});
    const caption = !/^\[\w+\]$/.test(message.text ?? '[none]') && h('div.typed', message.text);
    return [media, caption, button([icon('file'), h('span.clip', `${message.filename} · ${size(message.bytes)}`)], () => api.download(file, message.filename), 'plain')];
  }

  function line(message) {
    const content = message.type === 'attachment' ? attachment(message) : message.markdown ? markdown(message.text) : h('div.typed', message.text);
    return h('div.line', { class: message.author }, h('div.bubble', content), sourceList(message.sources), h('small', `${AUTHORS[message.author]} · `, when(message.createdAt)));
  }

  function earlier(before) {
    return before && button(t('Messages précédents', 'Earlier messages'), async (pressed) => {
      const { ticket } = await api.get(path, { before });
      pressed.replaceWith(...[earlier(ticket.moreBefore), ...ticket.messages.map(line)].filter(Boolean));
    }, 'plain');
  }

  function assign({ assignee }) {
    const who = field('assignee', t('À qui ?', 'To whom?'), { value: assignee, hint: t('Laissez vide pour vous-même.', 'Leave it empty for yourself.') });
    return dialog(t('Attribuer le ticket', 'Assign the ticket'), who, t('Attribuer', 'Assign'), (values) => act('assign', values));
  }

  async function erase(ticket) {
    const consequence = t('Tous ses messages, fichiers et tickets seront effacés.', 'All its messages, files and tickets will be erased.');
    if (await confirmRemoval(customerOf(ticket), consequence, () => api.delete(`${path}/chat`).then(() => (closed = true)), t('Effacer', 'Erase'))) leave();
  }

  function draw(ticket) {
    const live = can('tickets:write') && ticket.status !== 'closed';
    fill(top,
      iconButton('back', t('Retour à la liste', 'Back to the list'), leave, 'back'),
      h('h2.clip.grow', customerOf(ticket)),
      live && h('div.row.moves',
        button(t('Attribuer', 'Assign'), () => assign(ticket)),
        ticket.status !== 'open' && button(t('Rendre à l’agent', 'Release'), () => act('release')),
        button(t('Fermer', 'Close'), () => act('close'))),
      button(t('Détails', 'Details'), () => pane.classList.toggle('with-facts'), 'plain facts'));
    fill(about, h('div.row', badges(ticket)), facts(ticket), can('tickets:write') && h('div', button(t('Effacer la conversation', 'Erase the chat'), () => erase(ticket))));
    reply.hidden = !live;
    const draft = ticket.draft?.text ?? '';
    if (draft !== offered && [offered, ''].includes(input.value)) input.value = draft;
    offered = draft;
    const submit = (action) => () => (input.value.trim() ? act(action, { text: input.value }) : input.focus());
    fill(drafted, draft && [h('strong', t('Brouillon de l’agent', 'The agent’s draft')), sourceList(ticket.draft.sources.map(({ number, ...source }) => source))]);
    fill(controls,
      draft && button(t('Approuver et envoyer', 'Approve and send'), submit('approve'), 'primary'),
      button(draft ? t('Répondre et garder', 'Reply and keep') : t('Répondre', 'Reply'), submit('reply'), draft ? '' : 'primary'));
  }

  async function refresh() {
    const { ticket, error } = await api.get(path).catch((failure) => ({ error: failure }));
    if (closed) return;
    if (error) return void ((!last || error.status === 404) && fill(pane, notice('bad', error.message, h('div.row', button(t('Retour', 'Back'), leave)))));
    if (!lines.isConnected && !last) fill(pane, h('div.talk', top, lines, reply), about);
    const { messages, updatedAt, preview, moreBefore, ...rest } = ticket;
    const atEnd = lines.scrollHeight - lines.scrollTop - lines.clientHeight < 60;
    if (drawn !== (drawn = JSON.stringify(rest))) draw(ticket);
    if (!last && moreBefore) lines.append(earlier(moreBefore));
    lines.append(...messages.filter((message) => message.id > last).map(line));
    last = Math.max(last, messages.at(-1)?.id ?? 0);
    if (atEnd) lines.scrollTop = lines.scrollHeight;
  }

  refresh();
  return { refresh, close: () => ((closed = true), blobs.forEach(URL.revokeObjectURL)) };
}

function facts({ reasons, assignee, contact, channel, chatId, intent, language, agent, meta, createdAt }) {
  const why = reasons.map(({ code, detail }) => h('div', REASONS[code] ?? code, detail && h('div.muted', h('q', detail))));
  const rows = [
    [t('Motif', 'Why'), why.length > 0 && why],
    [t('Attribué à', 'Assigned to'), assignee],
    [t('E-mail', 'Email'), contact?.email && h('a', { href: `mailto:${encodeURIComponent(contact.email)}` }, contact.email)],
    [t('Téléphone', 'Phone'), contact?.phone],
    [t('Canal', 'Channel'), `${CHANNELS[channel]} · ${chatId}`],
    [t('Tri', 'Triage'), [intent, language, agent].filter(Boolean).join(' · ')],
    [t('Ouvert le', 'Opened'), moment(createdAt)],
    ...Object.entries(meta).map(([name, value]) => [name, typeof value === 'string' ? value : JSON.stringify(value)]),
  ];
  return h('dl', rows.filter(([, value]) => value).map(([name, value]) => [h('dt', name), h('dd', value)]));
}
