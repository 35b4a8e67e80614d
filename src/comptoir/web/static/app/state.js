// The gateway's health, in a sentence.
import { h } from '../shared/dom.js';
import { t } from './language.js';
import { notice } from './ui.js';

export function healthNotices({ why, warning, runtime, pulls = [] }) {
  const by = runtime && (runtime === 'model' ? t(' Un modèle répond.', ' A model answers.') : t(' Claude Code répond.', ' Claude Code answers.'));
  return [
    why ? notice('bad', h('strong', t('À corriger : ', 'To fix: ')), why) : notice('good', t('Tout fonctionne.', 'All is well.'), by),
    warning && notice('warn', warning),
    pulls.map((pull) => h('label', pull.model, h('progress', { max: pull.totalBytes, value: pull.completedBytes }))),
  ];
}
