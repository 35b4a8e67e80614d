// A visitor's connection to their chat. The token is made at their first message, and kept in the browser.
import { pause, remembered } from '../shared/dom.js';

export class Line {
  constructor(base) {
    this.base = base;
    this.key = `comptoir:${base}`;
    this.token = remembered(this.key);
  }

  async call(path, body) {
    const headers = this.token && path ? { authorization: `Bearer ${this.token}` } : {};
    const sent = body ? { method: 'POST', body: JSON.stringify(body) } : {};
    const response = await fetch(this.base + path, { headers, credentials: 'omit', ...sent });
    const answer = await response.json();
    if (response.status === 401) remembered(this.key, (this.token = null));
    if (!answer.ok) throw Object.assign(new Error(answer.error), { status: response.status });
    return answer;
  }

  async send(message) {
    if (!this.token) remembered(this.key, (this.token = (await this.call('/visitors', {})).token));
    await this.call('/messages', message);
  }

  async follow(hear) {
    if (this.following) return;
    this.following = true;
    for (let after = 0, wait = 0, failures = 0; this.token; ) {
      try {
        const news = await this.call(`/messages?after=${after}&wait=${wait}`);
        hear(news, wait > 0);
        after = news.messages.at(-1)?.id ?? after;
        [wait, failures] = [25_000, 0];
        if (!news.messages.length) await pause(300);
      } catch {
        await pause(Math.min(1000 * 2 ** failures++, 30_000));
      }
    }
    this.following = false;
  }
}
