import { h } from '../shared/dom.js';
import { field, form } from '../app/forms.js';
import { inPlace } from '../app/frame.js';
import { t } from '../app/language.js';
import { badge, button, empty, iconButton, notice, snippet, table, when } from '../app/ui.js';
import { address, api, me, project } from './context.js';
import { SAVE, STATE, every, paged, region, section } from './parts.js';
import { savePolicy } from './policy.js';

const STATUSES = { pending: [t('en cours', 'pending'), 'warn'], delivered: [t('livré', 'delivered'), 'good'], failed: [t('échec', 'failed'), 'bad'] };
const GREETING = t('Message d’accueil', 'Greeting');
const KEPT = t('Enregistré. Laissez vide pour le garder.', 'It is stored. Leave this empty to keep it.');

export default async function integrations({ signal, go }) {
  const curl = `curl ${me.urls.api}/api/v1/messages \\\n  -H "X-Api-Key: $COMPTOIR_KEY" -H 'content-type: application/json' \\\n  -d '{"text":"${t('Quels sont vos horaires ?', 'When are you open?')}","chatId":"client-42"}'`;
  return [
    section(t('API HTTP', 'HTTP API'), null, h('p.muted', inPlace(address('keys'), go, t('Créez une clé', 'Make a key')), t(' qui envoie des messages, puis :', ' that sends messages, then:')), snippet(curl, 'curl')),
    widget((await api.policy()).channels.widget),
    telegram(signal),
    section('Webhooks', null, secret()),
    deliveries(signal),
  ];
}

function widget(now) {
  const tag = `<script src="${me.urls.widget}/widget.js" data-project="${project}" async></script>`;
  const sites = t('Un par ligne, comme https://www.exemple.fr', 'One a line, such as https://www.example.com');
  return section(t('Bulle sur votre site', 'Widget on your site'), null, form([
    field('enabled', t('Activer la bulle', 'Enable the widget'), { type: 'checkbox', value: now.enabled }),
    field('origins', t('Sites autorisés', 'Allowed sites'), { type: 'lines', rows: 2, value: now.origins, hint: sites }),
    h('div.pair', field('title', t('Titre', 'Title'), { value: now.title }), field('greeting', GREETING, { value: now.greeting })),
    field('color', t('Couleur', 'Colour'), { type: 'color', value: now.color }),
  ], SAVE, (values) => savePolicy({ channels: { widget: values } })), snippet(tag, t('À coller dans vos pages', 'To paste into your pages')));
}

function telegram(signal) {
  const state = region(async () => {
    const { telegramBot: bot, channels } = await api.policy();
    if (!bot) return h('p.muted', t('Créez un bot auprès de @BotFather, puis collez son jeton.', 'Make a bot with @BotFather, then paste its token.'));
    if (!channels.telegram.enabled) return notice('warn', t('En pause.', 'Paused.'));
    return bot.error ? notice('bad', bot.error) : notice('good', bot.username ? `@${bot.username}` : t('Connexion…', 'Connecting…'));
  });
  every(3000, signal, state.reload);
  const settings = region(async (reload) => {
    const { telegramBot: bot, channels } = await api.policy();
    const save = (values) => savePolicy({ channels: { telegram: values } }).then(reload).then(state.reload);
    return form([
      h('div.pair', field('token', t('Jeton du bot', 'Bot token'), { type: 'password', required: !bot, hint: bot && KEPT }), field('greeting', GREETING, { value: channels.telegram.greeting })),
      field('enabled', t('Répondre sur Telegram', 'Answer on Telegram'), { type: 'checkbox', value: channels.telegram.enabled }),
    ], SAVE, (values) => save({ ...values, token: values.token.trim() || undefined }), bot && button(t('Déconnecter', 'Disconnect'), () => save({ token: null })));
  });
  return section('Telegram', null, state, settings);
}

function secret() {
  return region(async (reload) => {
    const { hasWebhookSecret: has, eventSecret } = await api.policy();
    const hint = has ? t('Un secret est enregistré.', 'A secret is stored.') : t('Sans secret, les réponses sont signées avec la clé d’API.', 'With no secret, replies are signed with the API key.');
    const save = (webhookSecret) => savePolicy({ webhookSecret }).then(reload);
    return [
      form(field('secret', t('Secret de signature', 'Signing secret'), { type: 'password', required: true, hint }), SAVE, (values) => save(values.secret), has && button(t('Retirer', 'Remove'), () => save(null))),
      eventSecret && h('details', h('summary', t('Secret actuel des alertes', 'Current secret for alerts')), snippet(eventSecret)),
    ];
  });
}

function deliveries(signal) {
  const log = paged('deliveries', (cursor) => api.get('/admin/deliveries', { cursor, limit: 20 }), (found, reload) => found.length ? table([
    ['Destination', (one) => [h('span.typed', one.target), h('small', `${one.kind} · ${one.event}`), one.error && h('small.problem', one.error)]],
    [STATE, (one) => badge(...STATUSES[one.status])],
    [t('Essais', 'Attempts'), (one) => one.attempts, 'figure'],
    [t('Quand', 'When'), (one) => when(one.createdAt)],
    ['', (one) => iconButton('refresh', t('Renvoyer', 'Send again'), () => api.post(`/admin/deliveries/${one.id}/retry`).then(reload))],
  ], found) : empty(t('Aucun envoi', 'No delivery yet'), t('Envoyez un message avec webhookUrl : son suivi apparaîtra ici.', 'Send a message with a webhookUrl, and follow it here.')));
  every(3000, signal, () => log.matches(':focus-within') || log.reload());
  return section(t('Journal des envois', 'Delivery log'), null, log);
}
