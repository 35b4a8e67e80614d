import { h } from '../shared/dom.js';
import { confirmRemoval, dialog, field, withoutBlanks } from '../app/forms.js';
import { dollars, moment, t } from '../app/language.js';
import { badge, button, empty, iconButton, notice, snippet, table, when } from '../app/ui.js';
import { address, api, project, projects } from './context.js';
import { NAME, SAVE, STATE, editButton, paged, removeButton, section } from './parts.js';

const RIGHTS = [
  ['agents', t('Appeler les agents', 'Call agents')],
  ['read', t('Lire les connaissances et l’espace de travail', 'Read the knowledge base and the workspace')],
  ['act', t('Exécuter les outils qui agissent', 'Run the tools that act')],
  ['messages:*', t('Envoyer des messages de clients', 'Send customers’ messages')],
  ['tickets:*', t('Traiter les tickets (opérateur)', 'Work on tickets (operator)')],
  ['kb:*', t('Gérer les documents', 'Manage documents')],
  ['social:read', t('Chercher sur Facebook, LinkedIn et Upwork', 'Search Facebook, LinkedIn and Upwork')],
  ['admin:*', t('Tout, dans tous les projets', 'Everything, in every project')],
];
const budget = (value) => field('budgetUsd', t('Budget mensuel ($)', 'Monthly budget ($)'), { type: 'number', min: 0, value });
const CREATE = t('Créer', 'Create');

export default function keys() {
  const list = paged('keys', (cursor) => api.get('/admin/keys', { cursor }), (found, reload) => found.length ? table([
    [t('Clé', 'Key'), (key) => [key.name || key.id, h('small', `…${key.hint}`, key.budgetUsd !== null && ` · ${dollars(key.budgetUsd)}`)]],
    [t('Droits', 'Scopes'), (key) => h('code', key.scopes.join(' '))],
    [STATE, state],
    [t('Créée', 'Created'), (key) => when(key.createdAt)],
    ['', (key) => !key.revokedAt && iconButton('close', `${t('Révoquer', 'Revoke')} ${key.name || key.id}`, () => revoke(key).then(reload))],
  ], found) : empty(t('Aucune clé', 'No key yet'), t('Créez-en une pour chaque script, application ou opérateur.', 'Make one for each script, app or operator.')));

  const log = paged('entries', (cursor) => api.get('/admin/audit', { cursor, limit: 10 }), (entries) => entries.length ? table([
    ['Action', (entry) => [h('code', entry.action), h('small', entry.target)]],
    [t('Par', 'By'), (entry) => entry.actor],
    [t('Quand', 'When'), (entry) => when(entry.at)],
  ], entries) : h('small', t('Les changements de ce projet apparaîtront ici.', 'Changes to this project will appear here.')));

  return [
    section(t('Clés du projet', 'The project’s keys'), button(t('Nouvelle clé', 'New key'), () => newKey().then(list.reload), 'primary'), list),
    section(t('Projets', 'Projects'), button(t('Nouveau projet', 'New project'), () => editProject()), table([
      [t('Projet', 'Project'), (one) => [h('a', { href: address('keys', { project: one.id }) }, one.name), h('small', one.id)]],
      ['Budget', (one) => (one.budgetUsd === null ? '—' : dollars(one.budgetUsd))],
      ['', (one) => [editButton(one.name, () => editProject(one)), one.id !== 'default' && removeProject(one)]],
    ], projects)),
    section(t('Journal', 'Audit log'), null, log),
  ];
}

function state({ revokedAt, expiresAt }) {
  if (revokedAt) return badge(t('révoquée', 'revoked'));
  if (expiresAt && new Date(expiresAt) < Date.now()) return badge(t('expirée', 'expired'));
  return [badge('active', 'good'), expiresAt && h('small', `→ ${moment(expiresAt)}`)];
}

function revoke(key) {
  return confirmRemoval(key.name || key.id, t('Elle cesse aussitôt de fonctionner.', 'It stops working at once.'), () => api.delete(`/admin/keys/${key.id}`), t('Révoquer', 'Revoke'));
}

async function newKey() {
  const made = await dialog(t('Nouvelle clé', 'New key'), [
    field('name', NAME, { required: true }),
    h('fieldset', h('legend', t('Droits', 'Scopes')), RIGHTS.map(([scope, label]) => field(scope, label, { type: 'checkbox' }))),
    field('more', t('Autres droits', 'Other scopes'), { placeholder: 'metrics:read mcp:crm' }),
    h('div.pair', budget(), field('expiresAt', t('Expire le', 'Expires on'), { type: 'date' })),
  ], CREATE, ({ name, more, budgetUsd, expiresAt, ...ticked }) => {
    const scopes = [...Object.keys(ticked).filter((scope) => ticked[scope]), ...more.split(/[\s,]+/).filter(Boolean)];
    if (!scopes.length) throw new Error(t('Cochez au moins un droit.', 'Tick at least one scope.'));
    return api.post('/admin/keys', withoutBlanks({ name, scopes, budgetUsd, expiresAt }));
  });
  if (made) await dialog(made.name, [notice('warn', t('Copiez cette clé : elle ne sera plus affichée.', 'Copy this key now: it will not be shown again.')), snippet(made.key)]);
}

async function editProject(one = {}) {
  const id = !one.id && field('id', t('Identifiant', 'Id'), { required: true, pattern: '[A-Za-z0-9][\\w\\-]*', hint: t('Lettres, chiffres et tirets.', 'Letters, digits and dashes.') });
  const save = (values) => (one.id ? api.patch(`/projects/${one.id}`, values) : api.post('/projects', values));
  const saved = await dialog(one.name ?? t('Nouveau projet', 'New project'), [id, field('name', NAME, { value: one.name, required: true }), budget(one.budgetUsd)], one.id ? SAVE : CREATE, save);
  if (saved) location.href = address('keys', { project: one.id ? project : saved.project.id });
}

function removeProject(one) {
  const consequence = t('Ses clés, documents et tickets seront supprimés.', 'Its keys, documents and tickets will be deleted.');
  return removeButton(one.name, () => api.delete(`/projects/${one.id}`), () => location.reload(), consequence);
}
