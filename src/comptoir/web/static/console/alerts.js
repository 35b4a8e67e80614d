import { h } from '../shared/dom.js';
import { dialog, field, withoutBlanks } from '../app/forms.js';
import { t } from '../app/language.js';
import { badge, button, empty, iconButton, table, when } from '../app/ui.js';
import { api, can } from './context.js';
import { NAME, SAVE, editButton, paged, removeButton, section } from './parts.js';

const NEW = t('Nouvelle alerte', 'New alert');

export function alerts() {
  const list = paged('alerts', (cursor) => api.tool('alerts_list', { cursor }), (found, reload) => found.length ? table([
    [t('Alerte', 'Alert'), (one) => [one.name, ' ', one.paused && badge(t('en pause', 'paused')), h('small', one.query)]],
    ['Destination', (one) => [one.webhook, one.telegramChatId && `Telegram ${one.telegramChatId}`].filter(Boolean).join(', ')],
    [t('Articles envoyés', 'Items sent'), (one) => [one.sent, one.lastSentAt && h('small', when(one.lastSentAt))], 'figure'],
    ['', (one) => can('act') && [
      iconButton(one.paused ? 'play' : 'pause', `${one.paused ? t('Reprendre', 'Resume') : 'Pause'} ${one.name}`, () => api.tool('alerts_update', { id: one.id, paused: !one.paused }).then(reload)),
      editButton(one.name, () => edit(one).then(reload)),
      removeButton(one.name, () => api.tool('alerts_remove', { id: one.id }), reload),
    ]],
  ], found) : empty(t('Aucune alerte', 'No alert yet'), t('Créez-en une pour être prévenu des nouveaux articles sur un sujet.', 'Make one to be told of new items on a subject.')));
  return section(t('Alertes', 'Alerts'), can('act') && button(NEW, () => edit().then(list.reload), 'primary'), list);
}

function edit(one = {}) {
  const hint = t('Un article doit avoir tous ces mots. Une virgule sépare des variantes.', 'An item needs all these words. A comma separates alternatives.');
  return dialog(one.name ?? NEW, [
    field('query', t('Mots', 'Words'), { value: one.query, required: true, hint }),
    field('name', NAME, { value: one.name }),
    field('webhookUrl', 'Webhook', { type: 'url', placeholder: one.webhook }),
    field('telegramChatId', t('Conversation Telegram', 'Telegram chat'), { value: one.telegramChatId }),
  ], SAVE, (values) => api.tool(one.id ? 'alerts_update' : 'alerts_create', withoutBlanks({ ...values, id: one.id })));
}
