// The reader's language, and numbers and dates in it.
import { remembered } from '../shared/dom.js';

const preferred = navigator.languages.find((tag) => /^(fr|en)/i.test(tag)) ?? 'en';
export const language = remembered('language') ?? preferred.slice(0, 2).toLowerCase();
document.documentElement.lang = language;

export const t = (french, english) => (language === 'fr' ? french : english);

export const number = (value, options) => value.toLocaleString(language, options);
export const dollars = (value) =>
  number(value, { style: 'currency', currency: 'USD', currencyDisplay: 'narrowSymbol', maximumFractionDigits: value < 1 ? 4 : 2 });
export const seconds = (ms) => `${number(ms / 1000, { maximumFractionDigits: 1 })} s`;

export function size(bytes) {
  const power = Math.min(3, Math.floor(Math.log2(bytes || 1) / 10));
  return `${number(bytes / 1024 ** power, { maximumFractionDigits: power > 1 ? 1 : 0 })} ${['', 'k', 'M', 'G'][power]}${t('o', 'B')}`;
}

export const moment = (iso) => new Date(iso).toLocaleString(language, { dateStyle: 'medium', timeStyle: 'short' });

export function ago(iso) {
  const minutes = (Date.now() - new Date(iso)) / 60_000;
  if (minutes < 1) return t('à l’instant', 'just now');
  if (minutes > 7 * 1440) return new Date(iso).toLocaleDateString(language, { dateStyle: 'medium' });
  const [unit, length] = minutes < 60 ? ['minute', 1] : minutes < 1440 ? ['hour', 60] : ['day', 1440];
  return new Intl.RelativeTimeFormat(language, { style: 'short' }).format(-Math.floor(minutes / length), unit);
}
