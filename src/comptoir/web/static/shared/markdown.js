// The Markdown that models write, as elements. It has no HTML and loads no image, and half a text renders too.
import { h } from './dom.js';

const MAX_DEPTH = 12;
const FENCE = /^ {0,3}(`{3,}|~{3,})\s*([^`\s]*)[^`]*$/;
const HEADING = /^ {0,3}(#{1,6}) +(.*)$/;
const ITEM = /^( {0,3})([-*+•]|\d{1,9}[.)]) +/;
const QUOTE = /^ {0,3}> ?/;
const isRule = (line) => /^(-{3,}|\*{3,}|_{3,})$/.test(line.replaceAll(' ', ''));
const cells = (line) => line.trim().replace(/^\||(?<!\\)\|$/g, '').split(/(?<!\\)\|/).map((cell) => cell.trim());
const isTable = (lines, at) =>
  lines[at].includes('|') && lines[at + 1]?.includes('|') && cells(lines[at + 1]).every((cell) => /^:?-+:?$/.test(cell));
const startsBlock = (lines, at) =>
  [FENCE, HEADING, ITEM, QUOTE].some((mark) => mark.test(lines[at])) || isRule(lines[at]) || isTable(lines, at);

// Each span is bounded, so that a text full of unclosed marks costs no more than its length.
const INLINE = new RegExp(
  [
    /\\(?<escaped>[!-/:-@[-`{-~])/,
    /(?<ticks>`{1,3})(?<code>[^`][^]{0,500}?)\k<ticks>/,
    /!?\[(?<label>[^[\]\n]{0,300})\]\((?<target>(?:[^\s()]|\([^\s()]{0,200}\)){1,2000})(?: "[^"\n]{0,200}")?\)/,
    /<?(?<url>https?:\/\/[^\s<>]{0,2000}[^\s<>.,;:!?)\]»"'*])>?/,
    /\*\*(?<strong>[^\s][^]{0,600}?)\*\*(?!\*)/,
    /(?<!\w)__(?<bold>\S[^]{0,600}?)__(?!\w)/,
    /~~(?<del>\S[^]{0,600}?)~~/,
    /(?<![\w*])\*(?<em>[^\s*][^*]{0,300}?)(?<!\s)\*/,
    /(?<!\w)_(?<italic>[^\s_][^_]{0,300}?)_(?!\w)/,
    /\[(?<cited>\d{1,4})\]/,
    /(?<newline>\n|<br ?\/?>)/,
  ].map((part) => part.source).join('|'),
  'g',
);

/** `hooks.code(element, language)` may wrap a code block, and `hooks.cite(number)` replace a [1]. */
export function markdown(text, hooks = {}) {
  return h('div.markdown', blocks(text.replace(/\r\n?/g, '\n').split('\n'), hooks, 0));
}

function inline(text, hooks, depth = 0) {
  if (depth > 4) return [text];
  const parts = [];
  let done = 0;
  for (const found of text.matchAll(INLINE)) {
    parts.push(text.slice(done, found.index), span(found, hooks, (inner) => inline(inner, hooks, depth + 1)));
    done = found.index + found[0].length;
  }
  return [...parts, text.slice(done)];
}

function span(found, hooks, inner) {
  const { escaped, code, label, target, url, strong, bold, del, em, italic, cited, newline } = found.groups;
  if (escaped) return escaped;
  if (code) return h('code', code);
  if (target) return /^(https?:|mailto:|tel:)/i.test(target) ? h('a', { href: target }, label || target) : label;
  if (url) return h('a', { href: url }, url);
  if (strong || bold) return h('strong', inner(strong || bold));
  if (del) return h('del', inner(del));
  if (em || italic) return h('em', inner(em || italic));
  return newline ? h('br') : hooks.cite?.(Number(cited)) || found[0];
}

function blocks(lines, hooks, depth) {
  if (depth > MAX_DEPTH) return [h('p', lines.join('\n'))];
  const out = [];
  let at = 0;
  const takeWhile = (test) => {
    const start = at;
    while (at < lines.length && test(lines[at])) at++;
    return lines.slice(start, at);
  };

  function fence([, mark, language]) {
    at++;
    const code = takeWhile((line) => !line.trim().startsWith(mark) || line.trim().replaceAll(mark[0], ''));
    at++;
    const element = h('pre', { tabindex: 0 }, h('code', code.join('\n')));
    return hooks.code?.(element, language) ?? element;
  }

  function table() {
    const [header, rule] = [cells(lines[at]), cells(lines[at + 1])];
    const side = (column) => (/^:.*:$/.test(rule[column]) ? 'center' : rule[column]?.endsWith(':') ? 'right' : '');
    const row = (tag, values) =>
      h('tr', header.slice(0, 100).map((_, column) =>
        h(tag, { class: side(column) }, inline((values[column] ?? '').replaceAll('\\|', '|'), hooks))));
    at += 2;
    const body = takeWhile((line) => line.includes('|')).map((line) => row('td', cells(line)));
    return h('div.scrolls', { tabindex: 0 }, h('table', h('thead', row('th', header)), h('tbody', body)));
  }

  function list(first) {
    const ordered = /\d/.test(first[2]);
    const items = [];
    for (let item = first; item && /\d/.test(item[2]) === ordered; item = lines[at]?.match(ITEM)) {
      const head = lines[at++].slice(item[0].length);
      const indent = item[1].length + 2;
      const rest = takeWhile((line) => !line.trim() || line.search(/\S/) >= indent);
      const dedented = rest.map((line) => line.slice(Math.min(item[0].length, Math.max(0, line.search(/\S/)))));
      items.push(h('li', blocks([head, ...dedented], hooks, depth + 1)));
    }
    return ordered ? h('ol', { start: parseInt(first[2], 10) }, items) : h('ul', items);
  }

  function block(line) {
    let found;
    if ((found = line.match(FENCE))) return fence(found);
    if (isTable(lines, at)) return table();
    if (QUOTE.test(line)) {
      return h('blockquote', blocks(takeWhile((one) => QUOTE.test(one)).map((one) => one.replace(QUOTE, '')), hooks, depth + 1));
    }
    if (!isRule(line) && (found = line.match(ITEM))) return list(found);
    at++;
    if (isRule(line)) return h('hr');
    // An answer's headings are no part of the page's outline.
    if ((found = line.match(HEADING))) return h(`p.heading.level${found[1].length}`, inline(found[2], hooks));
    const more = takeWhile((one) => one.trim() && !startsBlock(lines, at));
    return h('p', inline([line, ...more].join('\n').trim(), hooks));
  }

  while ((takeWhile((line) => !line.trim()), at < lines.length)) out.push(block(lines[at]));
  return out;
}
