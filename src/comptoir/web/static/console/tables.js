import { h } from '../shared/dom.js';
import { dialog, field } from '../app/forms.js';
import { inPlace, parameter } from '../app/frame.js';
import { language, number, t } from '../app/language.js';
import { button, empty, table, toast } from '../app/ui.js';
import { address, api, can } from './context.js';
import { ADD, NAME, SAVE, editButton, paged, removeButton, searchBox, section } from './parts.js';

const TYPES = [['text', t('Texte', 'Text')], ['number', t('Nombre', 'Number')], ['date', 'Date'], ['boolean', t('Oui ou non', 'Yes or no')], ['url', t('Lien', 'Link')]];
const IMPORT = t('Importer', 'Import');

export function tables({ go }) {
  if (parameter('table')) return oneTable(parameter('table'), go);
  const list = paged('tables', (cursor) => api.tool('tables_list', { cursor }), (found, reload) => found.length ? table([
    ['Table', (one) => [inPlace(address('workspace', { tab: 'tables', table: one.id }), go, one.name), h('small', one.columns.map(({ name }) => name).join(', '))]],
    [t('Lignes', 'Rows'), (one) => number(one.rowCount), 'figure'],
    ['', (one) => can('act') && removeButton(one.name, () => api.tool('tables_remove', { table: one.id }), reload)],
  ], found) : empty(t('Aucune table', 'No table yet'), t('Importez un fichier Excel ou CSV.', 'Import an Excel or CSV file.')));
  const create = () => dialog(t('Nouvelle table', 'New table'), [field('table', NAME, { required: true }), columnFields(t('Première colonne', 'First column'))], ADD,
    ({ table: name, ...column }) => api.tool('tables_create', { name, columns: [column] }));
  return section('Tables', can('act') && [button(t('Nouvelle table', 'New table'), () => create().then(list.reload)), button(IMPORT, () => importFile().then(list.reload), 'primary')], list);
}

const columnFields = (label) => h('div.pair', field('name', label, { required: true }), field('type', 'Type', { options: TYPES }));

async function importFile(into) {
  const detect = ['', t('Détecter', 'Detect')];
  const done = await dialog(t('Importer un fichier', 'Import a file'), [
    field('file', t('Fichier Excel ou CSV', 'Excel or CSV file'), { type: 'file', required: true }),
    !into && field('name', NAME, { placeholder: t('celui du fichier', 'the file’s') }),
    field('sheet', t('Feuille', 'Sheet'), { placeholder: t('la première', 'the first') }),
    h('div.pair',
      field('decimal', t('Décimales', 'Decimals'), { options: [detect, [',', '1,5'], ['.', '1.5']] }),
      field('dates', 'Dates', { options: [detect, ['dmy', '31/01'], ['mdy', '01/31']] })),
  ], IMPORT, (values) => api.upload('/admin/tables/import', { ...values, table: into }));
  if (done?.warning) toast(done.warning, 'warn');
}

async function oneTable(id, go) {
  const { name, columns } = (await api.tool('tables_query', { table: id, limit: 1 })).table;
  const reload = () => rows.reload();
  const choice = (label, ...first) => h('select', { 'aria-label': label, onchange: reload }, first, columns.map((column) => h('option', { value: column.name }, column.name)));
  const [filter, filtered] = [searchBox(t('Filtrer', 'Filter'), reload), choice(t('Colonne filtrée', 'Filtered column'))];
  const sorted = choice(t('Trier par', 'Sort by'), h('option', { value: '' }, t('Sans tri', 'Unsorted')));
  const direction = h('select', { 'aria-label': t('Ordre', 'Order'), onchange: reload }, h('option', { value: '' }, '↑'), h('option', { value: 'down' }, '↓'));
  const query = (cursor) => api.tool('tables_query', {
    table: id, cursor, limit: 50,
    where: filter.value ? [{ column: filtered.value, op: 'contains', value: filter.value }] : [],
    sort: sorted.value ? [{ column: sorted.value, descending: Boolean(direction.value) }] : [],
  });

  function edit(row) {
    const input = ({ name: column, type }) => {
      const value = row?.values[column];
      if (type === 'boolean') return field(column, column, { value: String(value ?? ''), options: [['', '—'], ['true', t('oui', 'yes')], ['false', t('non', 'no')]] });
      return field(column, column, { value, type: type === 'date' && value?.length > 10 ? 'text' : type === 'text' && value?.includes('\n') ? 'textarea' : type });
    };
    const save = (values) => (row ? api.tool('tables_update_rows', { table: id, rows: [{ id: row.id, values }] }) : api.tool('tables_add_rows', { table: id, rows: [values] }));
    return dialog(name, columns.map(input), SAVE, save).then(reload);
  }

  const rowName = (row) => `${t('ligne', 'row')} ${row.id}`;
  const rows = paged('rows', query, (found) => found.length ? table([
    ...columns.map((column) => [column.name, (row) => cell(column, row.values[column.name]), column.type === 'number' ? 'figure' : '']),
    ['', (row) => can('act') && [editButton(rowName(row), () => edit(row)), removeButton(rowName(row), () => api.tool('tables_remove_rows', { table: id, ids: [row.id] }), reload)]],
  ], found) : empty(t('Aucune ligne', 'No row'), t('Ajoutez-en une, ou changez le filtre.', 'Add one, or change the filter.')));

  const addColumn = () => dialog(name, columnFields(t('Nouvelle colonne', 'New column')), ADD, (column) => api.tool('tables_update', { table: id, addColumns: [column] })).then(go);
  const exporter = (format) => button(format.toUpperCase(), () => api.download(`/admin/tables/${id}/export?format=${format}&locale=${language}`, `${name}.${format}`));
  return section(name, [
    exporter('csv'), exporter('xlsx'),
    can('act') && [button(IMPORT, () => importFile(id).then(reload)), button(t('Colonne', 'Column'), addColumn), button(t('Nouvelle ligne', 'New row'), () => edit(), 'primary')],
  ], h('div.row.filters', filter, filtered, sorted, direction), rows);
}

function cell({ type, unit }, value) {
  if (value === null) return '';
  if (type === 'number') return `${number(value, { maximumFractionDigits: 10 })}${unit ? ` ${unit}` : ''}`;
  if (type === 'boolean') return value ? t('oui', 'yes') : t('non', 'no');
  return type === 'url' ? h('a.typed', { href: value }, value) : value;
}
