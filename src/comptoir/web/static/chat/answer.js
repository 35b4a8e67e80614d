// One turn's answer, built from a stream's chunks or from a stored turn.
import { fill, h } from '../shared/dom.js';
import { markdown } from '../shared/markdown.js';
import { explained } from '../app/api.js';
import { dollars, seconds, t } from '../app/language.js';
import { badge, button, codeBlock, copyButton, notice, sourceList } from '../app/ui.js';

const STATES = {
  'input-available': [t('en cours', 'running'), ''],
  'approval-requested': [t('proposé', 'proposed'), 'warn'],
  'output-available': [t('fait', 'done'), 'good'],
  'output-error': [t('échec', 'failed'), 'bad'],
  'output-denied': [t('refusé', 'declined'), ''],
};
const shown = (value) => h('pre', { tabindex: 0 }, typeof value === 'string' ? value : JSON.stringify(value, null, 2));

export class Answer {
  parts = [];
  facts = {};
  status = t('Réflexion…', 'Thinking…');

  /** `actions` are `say(text)`, `decide(id, approved)`, `retry()` and `edit()`. Only the last answer keeps them. */
  constructor(actions) {
    this.actions = actions;
    [this.body, this.foot] = [h('div.stack.answer'), h('div.stack.answer')];
    this.element = h('div.stack.answer', this.body, this.foot);
    this.draw();
  }

  static stored(turn, actions) {
    const answer = new Answer(actions);
    answer.parts = turn.parts.filter(({ type }) => /^(text|reasoning|tool-)/.test(type)).map((part) => ({ ...part, approvalId: part.approval?.id }));
    answer.facts = turn;
    answer.end(turn.error && explained(turn.code, turn.error));
    return answer;
  }

  take(chunk) {
    const { type, toolCallId } = chunk;
    const change = (values) => Object.assign(this.parts.find((part) => part.toolCallId === toolCallId) ?? {}, values, { stale: true });
    Object.assign(this.facts, chunk.messageMetadata);
    if (type === 'data-queue') {
      const { position } = chunk.data;
      this.status = position ? t(`En attente : n° ${position} dans la file`, `Waiting: number ${position} in the queue`) : t('Réflexion…', 'Thinking…');
    } else if (type === 'text-start' || type === 'reasoning-start') this.parts.push({ type: type.split('-')[0], text: '' });
    else if (type.endsWith('-delta')) Object.assign(this.parts.at(-1), { text: this.parts.at(-1).text + chunk.delta, stale: true });
    else if (type === 'tool-input-available') this.parts.push({ ...chunk, type: `tool-${chunk.toolName}`, state: 'input-available' });
    else if (type === 'tool-approval-request') change({ state: 'approval-requested', approvalId: chunk.approvalId });
    else if (type.startsWith('tool-output-')) change({ state: type.slice(5), output: chunk.output, errorText: chunk.errorText });
    else if (type === 'finish') return this.end();
    else if (type === 'error') return this.end(explained(this.facts.code, chunk.errorText));
    this.frame ??= requestAnimationFrame(() => this.draw());
  }

  end(error) {
    [this.ended, this.error] = [true, error];
    this.draw(true);
  }

  retire() {
    if (!this.actions) return;
    this.actions = null;
    this.draw(true);
  }

  draw(whole = false) {
    cancelAnimationFrame(this.frame);
    this.frame = null;
    for (const part of this.parts) {
      if (part.element && !part.stale && !whole) continue;
      const element = part.type === 'text' ? this.text(part) : part.type === 'reasoning' ? this.reasoning(part) : this.tool(part);
      if (part.element?.open) element.open = true;
      if (part.element) part.element.replaceWith(element);
      else this.body.append(element);
      Object.assign(part, { element, stale: false });
    }
    if (this.ended) fill(this.foot, this.conclusion());
    else if (this.foot.textContent !== this.status) fill(this.foot, h('p.working', { role: 'status' }, this.status));
  }

  text(part) {
    const cite = (number) => {
      const source = this.facts.sources?.find((one) => one.number === number);
      const point = () => this.foot.querySelector(`[data-number="${number}"]`).focus();
      return source && Object.assign(button(number, point, 'cite'), { title: source.title, ariaLabel: `Source ${number}` });
    };
    return markdown(part.text, { code: codeBlock, cite });
  }

  reasoning(part) {
    return h('details.activity', h('summary', t('Raisonnement', 'Reasoning')), shown(part.text));
  }

  tool(part) {
    const name = part.type.slice(5);
    const actions = this.ended && !this.error && this.actions;
    if (name === 'ask_user' && part.state === 'input-available' && typeof part.input?.question === 'string') {
      const choices = Array.isArray(part.input.choices) ? part.input.choices.map(String) : [];
      const offered = actions ? h('div.row', choices.map((choice) => button(choice, () => void actions.say(choice)))) : h('small', choices.join(' · '));
      return h('div.card.stack.proposal', h('strong.typed', part.input.question), offered);
    }
    if (part.state === 'approval-requested' && actions) {
      const decide = (label, approved, style) => button(label, () => void actions.decide(part.approvalId, approved), style);
      return h('div.card.stack.proposal',
        h('strong', t('Action à approuver : ', 'Action to approve: '), h('code', name)),
        shown(part.input),
        h('div.row', decide(t('Approuver', 'Approve'), true, 'primary'), decide(t('Refuser', 'Decline'), false)));
    }
    const state = this.ended && part.state === 'input-available' ? [t('interrompu', 'interrupted')] : STATES[part.state];
    const result = part.errorText ?? part.output;
    return h('details.activity', h('summary', h('code', name), badge(...state)), shown(part.input), result !== undefined && shown(result));
  }

  conclusion() {
    const { model, costUsd, credits, durationMs, sources, warning, session, code } = this.facts;
    const text = this.parts.filter((part) => part.type === 'text').map((part) => part.text).join('\n\n');
    const { retry, edit } = this.actions ?? {};
    const again = retry && h('div.row', button(t('Réessayer', 'Retry'), () => void retry()), button(t('Modifier', 'Edit'), edit));
    const facts = [model, durationMs && seconds(durationMs), costUsd > 0 && dollars(costUsd), credits && `${credits} ${t('crédits', 'credits')}`];
    return [
      sourceList(sources),
      [session?.warning, warning].filter(Boolean).map((said) => notice('warn', said)),
      this.error && notice(code === 'cancelled' ? 'warn' : 'bad', this.error, again),
      text && h('div.row.facts', copyButton(text), h('small', facts.filter(Boolean).join(' · '))),
    ];
  }
}
