// Forms and dialogs. A refusal is shown in the form, which keeps what was typed.
import { fill, h } from '../shared/dom.js';
import { t } from './language.js';
import { button, notice } from './ui.js';

let count = 0;

/** `type` is an input's, or `textarea`, or `lines` for a list. With `options`, it is a select. */
export function field(name, label, { type = 'text', value, hint, options, ...attributes } = {}) {
  const id = `field${++count}`;
  const shared = { id, name, 'aria-describedby': hint && `${id}-hint`, 'data-type': type, ...attributes };
  let control;
  if (options) control = h('select', { ...shared, value: value ?? options[0]?.[0] }, options.map(([key, text]) => h('option', { value: key }, text)));
  else if (type === 'lines') control = h('textarea', { rows: 3, ...shared, value: value?.join('\n') });
  else if (type === 'textarea') control = h('textarea', { rows: 5, ...shared, value });
  else if (type === 'checkbox') control = h('input', { type, checked: value, ...shared });
  else if (type === 'file') control = h('input', { type, ...shared });
  else control = h('input', { type, step: type === 'number' && 'any', autocomplete: 'off', ...shared, value });
  const parts = [h('label', { for: id }, label), control];
  return h('div.field', { class: type === 'checkbox' && type }, type === 'checkbox' ? parts.reverse() : parts, hint && h('small', { id: `${id}-hint` }, hint));
}

function read(control) {
  const { type } = control.dataset;
  if (type === 'checkbox') return control.checked;
  if (type === 'file') return control.files[0];
  if (type === 'lines') return control.value.split('\n').map((line) => line.trim()).filter(Boolean);
  if (type === 'number') return control.value === '' ? null : Number(control.value);
  return type === 'password' ? control.value : control.value.trim();
}

export function form(content, label, submit, ...others) {
  const problem = h('div');
  const sender = h('button.primary', label);
  async function onsubmit(event) {
    event.preventDefault();
    if (sender.ariaBusy) return;
    sender.ariaBusy = 'true';
    try {
      await submit(Object.fromEntries([...element.querySelectorAll('[data-type]')].map((one) => [one.name, read(one)])));
      fill(problem);
    } catch (error) {
      fill(problem, notice('bad', error.message));
    }
    sender.ariaBusy = null;
  }
  const element = h('form.stack', { onsubmit }, content, problem, h('div.row', sender, others));
  return element;
}

/** It resolves to what `submit` gave, or to nothing if it was dismissed. With no `submit`, it only shows. */
export function dialog(title, content, label, submit) {
  return new Promise((resolve) => {
    const dismiss = button(submit ? t('Annuler', 'Cancel') : t('Fermer', 'Close'), () => element.close());
    async function finish(values) {
      resolve((await submit(values)) ?? true);
      element.close();
    }
    const body = submit ? form(content, label, finish, dismiss) : h('div.stack', content, h('div.row', dismiss));
    const element = h('dialog', { 'aria-label': title, onclose: () => resolve(element.remove()) }, h('h2', title), body);
    document.body.append(element);
    element.showModal();
  });
}

export function confirmRemoval(what, consequence, remove, verb = t('Supprimer', 'Delete')) {
  return dialog(t(`${verb} « ${what} » ?`, `${verb} “${what}”?`), h('p.muted', consequence || t('C’est définitif.', 'This cannot be undone.')), verb, remove);
}

export const withoutBlanks = (values) => Object.fromEntries(Object.entries(values).filter(([, value]) => value !== '' && value != null));
