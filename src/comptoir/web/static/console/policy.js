// How the project answers its customers.
import { h } from '../shared/dom.js';
import { field, form } from '../app/forms.js';
import { t } from '../app/language.js';
import { toast } from '../app/ui.js';
import { api } from './context.js';
import { SAVE, section } from './parts.js';
import { REASONS } from './tickets.js';

const RULES = ['human_requested', 'legal_threat', 'refund', 'cancellation', 'complaint', 'personal_data'];

export async function savePolicy(changes) {
  await api.policy(changes);
  toast(t('Enregistré.', 'Saved.'));
}

export default async function policy() {
  const [now, { agents }] = await Promise.all([api.policy(), api.get('/admin/agents')]);
  const never = t('Vide : jamais.', 'Empty: never.');
  const minutes = (name, label) => field(name, label, { type: 'number', min: 0, value: now.operators[name], hint: never });
  return [
    section(t('Réponses', 'Answers'), null, form([
      h('div.pair',
        field('agent', t('Agent qui répond', 'Agent that answers'), { value: now.agent, options: agents.map(({ id, name }) => [id, name]) }),
        field('language', t('Langue par défaut', 'Default language'), { value: now.language, options: [['fr', 'Français'], ['en', 'English']] }),
        field('triage', t('Tri des messages', 'Triage'), { value: now.triage, options: [['model', t('Règles et modèle', 'Rules and a model')], ['rules', t('Règles seules', 'Rules only')]] }),
        field('review', t('Relire avant envoi', 'Review before sending'), { value: now.review, options: [['none', t('Jamais', 'Never')], ['medium', t('Si le risque est moyen', 'If the risk is medium')], ['all', t('Toujours', 'Always')]] }),
        field('grounding', t('Vérifier les réponses', 'Check answers'), { value: now.grounding, options: [['checked', t('Oui, d’après les documents', 'Yes, against the documents')], ['off', t('Non', 'No')]] }),
        field('timezone', t('Fuseau horaire', 'Time zone'), { value: now.timezone, placeholder: Intl.DateTimeFormat().resolvedOptions().timeZone, hint: t('Vide : celui du serveur.', 'Empty: the server’s.') }),
        field('high', t('Mots qui appellent un opérateur', 'Words that call an operator'), { type: 'lines', value: now.keywords.high, hint: t('Un par ligne.', 'One a line.') }),
        field('medium', t('Mots à risque moyen', 'Words of medium risk'), { type: 'lines', value: now.keywords.medium }),
        field('retentionDays', t('Effacer les messages après (jours)', 'Erase messages after (days)'), { type: 'number', min: 1, value: now.retentionDays, hint: never })),
      field('xlsx', t('Envoyer aussi les tableaux en fichier Excel', 'Also send tables as an Excel file'), { type: 'checkbox', value: now.xlsx }),
    ], SAVE, ({ high, medium, timezone, ...values }) => savePolicy({ ...values, timezone: timezone || null, keywords: { high, medium } }))),
    section(t('Règles de tri', 'Rules of triage'), null, form(
      h('div.pair', RULES.map((rule) => field(rule, REASONS[rule], { type: 'checkbox', value: !now.disabledRules.includes(rule) }))),
      SAVE, (values) => savePolicy({ disabledRules: RULES.filter((rule) => !values[rule]) }))),
    section(t('Prévenir les opérateurs', 'Telling operators'), null, form(
      h('div.pair',
        field('webhookUrl', 'Webhook', { type: 'url', value: now.operators.webhookUrl }),
        field('telegramChatId', t('Conversation Telegram', 'Telegram chat'), { value: now.operators.telegramChatId, hint: t('Écrivez au bot : son numéro figure sur votre ticket.', 'Write to the bot: its number is on your ticket.') }),
        minutes('remindMinutes', t('Rappel après (minutes)', 'Remind after (minutes)')),
        minutes('releaseMinutes', t('Rendre à l’agent après (minutes)', 'Return to the agent after (minutes)'))),
      SAVE, (values) => savePolicy({ operators: { ...values, webhookUrl: values.webhookUrl || null, telegramChatId: values.telegramChatId || null } }))),
  ];
}
