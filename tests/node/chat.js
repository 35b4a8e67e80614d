// Drives the class behind useChat through the steps given on stdin, and prints what a page would hold.
import { text } from 'node:stream/consumers';
import { Chat } from '@ai-sdk/react';
import { DefaultChatTransport, lastAssistantMessageIsCompleteWithApprovalResponses, validateUIMessages } from 'ai';

const { api, key, steps, id, messages } = JSON.parse(await text(process.stdin));
const errors = [];
let finished;
const chat = new Chat({
  id,
  messages,
  transport: new DefaultChatTransport({ api, headers: { authorization: `Bearer ${key}` } }),
  sendAutomaticallyWhen: lastAssistantMessageIsCompleteWithApprovalResponses,
  onError: (error) => errors.push(error.message),
  onFinish: () => finished?.(),
});

for (const step of steps) {
  if ('say' in step) await chat.sendMessage({ text: step.say, files: step.files });
  if (step.regenerate) await chat.regenerate();
  if (step.resume) await chat.resumeStream();
  if ('approve' in step) {
    const { approval } = chat.lastMessage.parts.find((part) => part.state === 'approval-requested');
    const answered = new Promise((resolve) => (finished = resolve));
    await chat.addToolApprovalResponse({ id: approval.id, approved: step.approve });
    await answered;
  }
}
if (!errors.length) await validateUIMessages({ messages: chat.messages });
console.log(JSON.stringify({ messages: chat.messages, errors }));
