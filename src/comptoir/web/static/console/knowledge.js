import { h } from '../shared/dom.js';
import { dialog, field } from '../app/forms.js';
import { size, t } from '../app/language.js';
import { acceptDrops, badge, button, empty, filePicker, iconButton, notice, table, when } from '../app/ui.js';
import { api, can } from './context.js';
import { dryRun } from './dry_run.js';
import { ADD, every, paged, region, removeButton, searchBox, section } from './parts.js';

const AUDIENCES = [['public', t('Public', 'Public')], ['internal', t('Interne', 'Internal')]];
const AUDIENCE = t('Visibilité', 'Audience');
const MAX_BYTES = 50 * 2 ** 20;

export default function knowledge({ signal }) {
  const writes = can('kb:write');
  let embedding = false;
  const list = paged('documents', (cursor) => api.get('/admin/kb', { cursor }), (documents, reload, { hint, missingModels }) => {
    embedding = documents.some(({ status }) => status === 'embedding') || (documents.length > 0 && missingModels.length > 0);
    if (!documents.length) {
      return empty(t('Aucun document', 'No document yet'), t('Déposez ici vos conditions, tarifs et procédures : PDF, Word, Excel, PowerPoint, HTML, CSV ou texte.', 'Drop your terms, prices and procedures here: PDF, Word, Excel, PowerPoint, HTML, CSV or text.'));
    }
    return [documentTable(documents, reload, writes), hint && notice('warn', missing(missingModels) ?? hint)];
  });
  every(3000, signal, () => embedding && list.reload());

  const uploads = h('div.stack', { role: 'status' });
  const audience = h('select', { 'aria-label': t('Visibilité des ajouts', 'Audience of what is added') }, h('option', { value: '' }, AUDIENCES[0][1]), h('option', { value: 'internal' }, AUDIENCES[1][1]));

  async function add(files) {
    const chosen = audience.value;
    const rows = files.map((file) => h('label', file.name, h('progress', { value: 0 })));
    uploads.append(...rows);
    for (const [index, file] of files.entries()) {
      const [row, bar] = [rows[index], rows[index].lastChild];
      try {
        if (file.size > MAX_BYTES) throw new Error(`${file.name} : ${size(MAX_BYTES)} ${t('au plus', 'at most')}.`);
        await api.upload('/admin/kb', { file, audience: chosen }, (share) => (share < 1 ? (bar.value = share) : bar.removeAttribute('value')));
        row.remove();
        list.reload();
      } catch (error) {
        const failure = h('div.row', h('div.grow', notice('bad', error.message)), iconButton('close', t('Fermer', 'Dismiss'), () => failure.remove()));
        row.replaceWith(failure);
      }
    }
  }

  const adding = (title, ...fields) => async () => {
    const visible = field('audience', AUDIENCE, { options: AUDIENCES, value: audience.value || 'public', hint: t('Les clients ne reçoivent que ce qui est public.', 'Customers are answered only from what is public.') });
    if (await dialog(title, [fields.map((make) => field(...make)), visible], ADD, (values) => api.post('/admin/kb', values))) list.reload();
  };
  const picker = filePicker(add, { multiple: true });
  const documents = section('Documents', writes && [
    audience,
    button(t('Page web', 'Web page'), adding(t('Ajouter une page', 'Add a page'), ['url', t('Adresse', 'Address'), { type: 'url', required: true }])),
    button('Note', adding(t('Ajouter une note', 'Add a note'), ['title', t('Titre', 'Title'), { required: true }], ['text', t('Texte', 'Text'), { type: 'textarea', required: true }])),
    button(t('Ajouter des fichiers', 'Add files'), () => picker.click(), 'primary'),
    picker,
  ], uploads, list);
  return [writes ? acceptDrops(documents, add) : documents, can('messages:write') && dryRun(), tester()];
}

function missing(models) {
  if (!models.length) return null;
  const names = models.join(', ');
  return t(`La recherche fonctionne par mots-clés, mais trouve mieux avec ces modèles, qui manquent : ${names}. Téléchargez-les dans Modèles.`, `Search works by keyword, but finds more with these models, which are missing: ${names}. Pull them under Models.`);
}

function documentTable(documents, reload, writes) {
  function audience({ id, title, audience: value }) {
    const isPublic = value === 'public';
    const shown = badge(AUDIENCES[isPublic ? 0 : 1][1], isPublic ? 'good' : '');
    const change = () => api.patch(`/admin/kb/${id}`, { audience: isPublic ? 'internal' : 'public' }).then(reload);
    return writes ? Object.assign(button(shown, change, 'plain'), { title: `${t('Changer la visibilité de', 'Change the audience of')} ${title}` }) : shown;
  }
  function read({ id, title }) {
    const passages = paged('passages', (cursor) => api.get(`/admin/kb/${id}/passages`, { cursor, limit: 20 }), (found) => found.map((one) => passage(one.locator, one.text)));
    return dialog(title, passages);
  }
  return table([
    ['Document', (one) => [one.title, h('small', `${one.format} · ${size(one.bytes)} · ${one.passages} passage${one.passages > 1 ? 's' : ''}`, one.status === 'embedding' && t(' · indexation…', ' · indexing…')), one.warning && h('small.problem', one.warning)]],
    [AUDIENCE, audience],
    [t('Modifié', 'Updated'), (one) => when(one.updatedAt)],
    ['', (one) => [iconButton('file', `${t('Lire', 'Read')} ${one.title}`, () => read(one)), writes && removeButton(one.title, () => api.delete(`/admin/kb/${one.id}`), reload)]],
  ], documents);
}

const passage = (place, text) => h('div.result', h('strong', place), h('p.typed.muted', text));

function tester() {
  const query = searchBox(t('Posez une question', 'Ask a question'), () => results.reload());
  const asCustomer = field('public', t('Comme un client', 'As a customer'), { type: 'checkbox', onchange: () => results.reload() });
  const results = region(async () => {
    if (!query.value.trim()) return h('small', t('Vous verrez les passages qu’un agent recevrait.', 'You will see the passages that an agent would get.'));
    const { hits } = await api.get('/admin/kb/search', { q: query.value, limit: 5, public: asCustomer.firstChild.checked });
    if (!hits.length) return empty(t('Aucun passage', 'No passage'), t('Ajoutez un document qui répond à cette question.', 'Add a document that answers this question.'));
    return hits.map((hit) => passage([hit.title, hit.locator].filter(Boolean).join(' · '), hit.text));
  });
  return section(t('Tester la recherche', 'Test the search'), asCustomer, h('div.row', query), results);
}
