import { fill, h } from '../shared/dom.js';
import { markdown } from '../shared/markdown.js';
import { dialog, field, form } from '../app/forms.js';
import { t } from '../app/language.js';
import { badge, button, iconButton, notice, sourceList, table } from '../app/ui.js';
import { api, can } from './context.js';
import { NAME, SAVE, editButton, region, removeButton, section } from './parts.js';

const ORIGINS = { 'built-in': t('intégré', 'built in'), registry: t('registre', 'registry'), project: t('projet', 'project') };

export default function agents() {
  const list = region(async (reload) => table([
    ['Agent', (agent) => [h('strong', agent.name), ' ', h('code.muted', agent.id), h('small', agent.description)]],
    [t('Origine', 'Origin'), (agent) => badge(ORIGINS[agent.origin], agent.origin === 'project' ? 'good' : '')],
    ['', (agent) => [
      can('agents:write') && agent.origin === 'project' && [editButton(agent.id, () => edit(agent)), removeButton(agent.id, () => api.delete(`/admin/agents/${agent.id}`), reload)],
      can('agents:execute') && iconButton('play', `${t('Essayer', 'Try')} ${agent.id}`, () => tryOut(agent)),
    ]],
  ], (await api.get('/admin/agents')).agents.sort((a, b) => (b.origin === 'project') - (a.origin === 'project'))));

  async function edit(agent = {}) {
    const fields = [
      !agent.id && field('id', t('Identifiant', 'Id'), { required: true, pattern: '[A-Za-z0-9][\\w.\\-]*', hint: t('Lettres, chiffres et tirets.', 'Letters, digits and dashes.') }),
      field('name', NAME, { value: agent.name }),
      field('description', 'Description', { value: agent.description }),
      field('instructions', 'Instructions', { type: 'textarea', rows: 7, value: agent.instructions }),
      field('model', t('Modèle', 'Model'), { value: agent.model, placeholder: t('celui par défaut', 'the default') }),
      field('tools', t('Outils', 'Tools'), { type: 'lines', value: agent.tools ?? ['kb_search'], hint: t('Un par ligne ; * pour tous.', 'One a line; * for all.') }),
    ];
    const save = (values) => (agent.id ? api.patch : api.post)(`/admin/agents${agent.id ? `/${agent.id}` : ''}`, { ...values, model: values.model || null });
    if (await dialog(agent.name ?? t('Nouvel agent', 'New agent'), fields, SAVE, save)) list.reload();
  }

  return section(t('Agents du projet', 'The project’s agents'), can('agents:write') && button(t('Nouvel agent', 'New agent'), () => edit(), 'primary'), list);
}

function tryOut(agent) {
  const result = h('div.stack', { role: 'status' });
  async function run(values) {
    const turn = await api.post(`/admin/agents/${agent.id}/execute`, values);
    fill(result, markdown(turn.text), sourceList(turn.sources), turn.warning && notice('warn', turn.warning));
  }
  return dialog(agent.name, [form(field('input', 'Message', { type: 'textarea', rows: 3, required: true }), t('Envoyer', 'Send'), run), result]);
}
