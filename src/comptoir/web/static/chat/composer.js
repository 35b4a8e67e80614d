// Where a prompt is written. Its text is kept in the browser until the turn has begun.
import { fill, h, remembered } from '../shared/dom.js';
import { icon } from '../app/icons.js';
import { size, t } from '../app/language.js';
import { acceptDrops, filePicker, iconButton, notice } from '../app/ui.js';

export const chip = (name, bytes, ...more) => h('span.chip', icon('file'), h('span.clip', name), h('small', size(bytes)), more);

export function encoded(file) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve({ name: file.name, contentType: file.type || undefined, data: reader.result.replace(/^.*,|^data:$/, '') });
    reader.onerror = () => reject(new Error(t(`« ${file.name} » est illisible.`, `“${file.name}” cannot be read.`)));
    reader.readAsDataURL(file);
  });
}

export class Composer {
  files = [];
  limits = { attachments: Infinity, attachmentBytes: Infinity, attachmentsTotalBytes: Infinity };

  constructor(dropZone, send, stop) {
    const submit = () => !this.sender.hidden && this.input.value.trim() && send(this.input.value, this.files);
    const label = t('Votre message', 'Your message');
    this.input = h('textarea', { rows: 1, 'aria-label': label, placeholder: label, oninput: () => this.changed() });
    this.input.addEventListener('keydown', (event) => {
      // On a phone, Enter makes a new line.
      if (event.key !== 'Enter' || event.shiftKey || event.isComposing || matchMedia('(pointer: coarse)').matches) return;
      event.preventDefault();
      submit();
    });
    this.input.addEventListener('paste', (event) => {
      // Cells copied from a spreadsheet come as a picture too.
      if (!event.clipboardData.files.length || event.clipboardData.types.includes('text/rtf')) return;
      event.preventDefault();
      this.attach([...event.clipboardData.files]);
    });
    const picker = filePicker((files) => this.attach(files), { multiple: true });
    acceptDrops(dropZone, (files) => this.attach(files));
    this.sender = iconButton('send', t('Envoyer', 'Send'), () => void submit(), 'primary');
    this.stopper = iconButton('stop', t('Arrêter', 'Stop'), stop, 'primary');
    for (const one of [this.sender, this.stopper]) one.classList.remove('plain');
    [this.chips, this.problem] = [h('div'), h('div')];
    const attacher = iconButton('attach', t('Joindre un fichier', 'Attach a file'), () => picker.click());
    this.element = h('div.composer', this.problem, h('div.box', this.chips, h('div.row', attacher, this.input, this.sender, this.stopper)), picker);
  }

  open(session) {
    this.key = `draft:${session ?? 'new'}`;
    this.set(remembered(this.key) ?? '', []);
    this.fail(null);
  }

  set(text, files, keep = true) {
    [this.input.value, this.files] = [text, files];
    this.changed(keep);
  }

  /** Puts a prompt back, before whatever has been typed since. */
  restore(text, files) {
    this.set([text, this.input.value].filter(Boolean).join('\n\n'), [...files, ...this.files]);
    this.input.focus();
  }

  set busy(busy) {
    [this.sender.hidden, this.stopper.hidden] = [busy, !busy];
  }

  fail(message) {
    fill(this.problem, message && notice('bad', message));
  }

  attach(added) {
    const files = [...this.files, ...added];
    const { attachments, attachmentBytes: each, attachmentsTotalBytes: all } = this.limits;
    const fits = files.length <= attachments && files.every((file) => file.size <= each) && files.reduce((sum, file) => sum + file.size, 0) <= all;
    this.fail(!fits && t(`Au plus ${attachments} fichiers, de ${size(each)} chacun et ${size(all)} en tout.`, `At most ${attachments} files, of ${size(each)} each and ${size(all)} in all.`));
    if (fits) this.set(this.input.value, files);
  }

  changed(keep = true) {
    if (keep) remembered(this.key, this.input.value);
    this.input.style.height = 'auto';
    this.input.style.height = `${this.input.scrollHeight}px`;
    this.sender.disabled = !this.input.value.trim();
    const remove = (file) => this.set(this.input.value, this.files.filter((other) => other !== file));
    fill(this.chips, this.files.map((file) => chip(file.name, file.size, iconButton('close', `${t('Retirer', 'Remove')} ${file.name}`, () => remove(file)))));
  }
}
