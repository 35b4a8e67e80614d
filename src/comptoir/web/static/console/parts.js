// What the console's views share.
import { fill, h } from '../shared/dom.js';
import { confirmRemoval } from '../app/forms.js';
import { t } from '../app/language.js';
import { button, debounced, iconButton, notice } from '../app/ui.js';

export const SAVE = t('Enregistrer', 'Save');
export const ADD = t('Ajouter', 'Add');
export const NAME = t('Nom', 'Name');
export const STATE = t('État', 'State');

export const section = (title, actions, ...content) => h('section.card.stack', h('div.row', h('h2.grow', title), actions), content);

/** A part of the page that `draw()` fills, and that `.reload()` fills again. */
export function region(draw) {
  const element = h('div.stack');
  let latest = 0;
  element.reload = async () => {
    const asked = ++latest;
    const content = await draw(element.reload).catch((error) => notice('bad', error.message, h('div.row', button(t('Réessayer', 'Retry'), element.reload))));
    if (asked !== latest) return;
    // The focus stays on the control of the same name, or it would fall back to the top of the page.
    const nameOf = (control) => control.dataset.name ?? control.ariaLabel ?? control.textContent;
    const focused = element.contains(document.activeElement) && nameOf(document.activeElement);
    fill(element, content);
    if (focused) [...element.querySelectorAll('a, button')].find((control) => nameOf(control) === focused)?.focus();
  };
  element.reload();
  return element;
}

/** `load(cursor)` gives a page, whose `name` field is a list. A reload keeps as many pages as were shown. */
export function paged(name, load, draw) {
  let pages = 1;
  return region(async (reload) => {
    let [items, page] = [[], {}];
    for (let count = 0; count < pages && (!count || page.nextCursor); count++) {
      page = await load(page.nextCursor);
      items = [...items, ...page[name]];
    }
    return [draw(items, reload, page), page.nextCursor && h('div', button(t('Afficher plus', 'Show more'), () => reload(pages++)))];
  });
}

export function every(ms, signal, action) {
  const timer = setInterval(() => document.hidden || document.querySelector('dialog') || action(), ms);
  signal.addEventListener('abort', () => clearInterval(timer));
}

export const searchBox = (label, changed) => h('input.grow', { type: 'search', 'aria-label': label, placeholder: label, maxlength: 500, oninput: debounced(changed) });
export const editButton = (what, edit) => iconButton('edit', `${t('Modifier', 'Edit')} ${what}`, edit);

export function removeButton(what, remove, reload, consequence) {
  return iconButton('trash', `${t('Supprimer', 'Delete')} ${what}`, async () => (await confirmRemoval(what, consequence, remove)) && reload());
}
