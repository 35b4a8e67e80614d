import { fill, h } from '../shared/dom.js';
import { inPlace, parameter } from '../app/frame.js';
import { t } from '../app/language.js';
import { button, empty, when } from '../app/ui.js';
import { openCase } from './case.js';
import { address, api } from './context.js';
import { paged } from './parts.js';
import { CHANNELS, badges, customerOf } from './tickets.js';

const FILTERS = [
  ['waiting,assigned', t('À traiter', 'To do')],
  ['open', 'Agent'],
  ['closed', t('Fermés', 'Closed')],
  ['', t('Tous', 'All')],
];

export default function inbox({ signal }) {
  let [status, opened] = [FILTERS[0][0], null];
  const pane = h('div.case');

  function item(ticket) {
    const link = inPlace(address('inbox', { ticket: ticket.id }), select,
      h('div.row', h('strong.clip.grow', customerOf(ticket)), h('small', when(ticket.updatedAt))),
      h('span.clip.muted', ticket.preview),
      h('div.row', badges(ticket), h('small.clip', ticket.assignee ?? CHANNELS[ticket.channel])));
    link.dataset.name = ticket.id;
    return Object.assign(link, { className: 'ticket', ariaCurrent: ticket.id === parameter('ticket') ? 'true' : null });
  }

  const none = () => status === FILTERS[0][0]
    ? empty(t('Rien à traiter', 'Nothing to do'), t('Les demandes que l’agent transmet arrivent ici. Celles qu’il traite sont sous « Agent ».', 'What the agent hands over arrives here. What it is handling is under “Agent”.'))
    : empty(t('Aucun ticket', 'No ticket'), t('Branchez un canal dans Intégrations pour recevoir des messages.', 'Connect a channel under Integrations to receive messages.'));
  const list = paged('tickets', (cursor) => api.get('/admin/tickets', { status, cursor, limit: 50 }), (tickets) => (tickets.length ? tickets.map(item) : none()));

  const filters = FILTERS.map(([value, label]) => Object.assign(button(label, (pressed) => {
    status = value;
    for (const one of filters) one.ariaPressed = one === pressed;
    return list.reload();
  }), { ariaPressed: value === status }));
  const element = h('div.inbox', h('div.queue', h('div.tabs', filters), list), pane);

  function leave() {
    history.pushState(null, '', address('inbox'));
    select();
  }

  function select() {
    const id = parameter('ticket');
    element.classList.toggle('reading', Boolean(id));
    opened?.close();
    opened = id && openCase(pane, id, leave);
    if (!id) fill(pane, empty(t('Aucun ticket ouvert', 'No ticket is open'), t('Choisissez-en un dans la liste.', 'Choose one from the list.')));
    list.reload();
  }

  addEventListener('tickets', () => (list.reload(), opened?.refresh()), { signal });
  signal.addEventListener('abort', () => opened?.close());
  select();
  return element;
}
