import { h } from '../shared/dom.js';
import { inPlace, parameter } from '../app/frame.js';
import { t } from '../app/language.js';
import { alerts } from './alerts.js';
import { boards } from './boards.js';
import { bookmarks } from './bookmarks.js';
import { address } from './context.js';
import { corpus } from './corpus.js';
import { sources } from './sources.js';
import { tables } from './tables.js';

const TABS = [
  ['sources', 'Sources', sources],
  ['corpus', 'Corpus', corpus],
  ['boards', t('Tableaux de bord', 'Boards'), boards],
  ['tables', 'Tables', tables],
  ['bookmarks', t('Favoris', 'Bookmarks'), bookmarks],
  ['alerts', t('Alertes', 'Alerts'), alerts],
];

export default async function workspace(context) {
  const chosen = TABS.find(([name]) => name === parameter('tab')) ?? TABS[0];
  const link = (tab) => Object.assign(inPlace(address('workspace', { tab: tab[0] }), context.go, tab[1]), { className: 'link', ariaCurrent: tab === chosen ? 'page' : null });
  return [h('div.tabs', TABS.map(link)), await chosen[2](context)];
}
