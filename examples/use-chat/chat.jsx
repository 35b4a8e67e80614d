import { useChat } from '@ai-sdk/react';
import { getToolName, isToolUIPart, lastAssistantMessageIsCompleteWithApprovalResponses } from 'ai';
import { createRoot } from 'react-dom/client';

const words = navigator.language.startsWith('fr')
  ? { user: 'Vous', assistant: 'Agent', send: 'Envoyer', approve: 'Approuver', decline: 'Refuser' }
  : { user: 'You', assistant: 'Agent', send: 'Send', approve: 'Approve', decline: 'Decline' };

function Part({ part, answer }) {
  if (part.type === 'text') return <p>{part.text}</p>;
  if (part.type.startsWith('source-')) return <cite>{part.title} </cite>;
  if (part.type === 'tool-ask_user') return <p>{part.input?.question}</p>;
  if (!isToolUIPart(part)) return null;
  return (
    <p>
      <code>{getToolName(part)} {JSON.stringify(part.input)}</code> {part.errorText}
      {part.state === 'approval-requested' && (
        <>
          <button onClick={() => answer({ id: part.approval.id, approved: true })}>{words.approve}</button>
          <button onClick={() => answer({ id: part.approval.id, approved: false })}>{words.decline}</button>
        </>
      )}
    </p>
  );
}

function Chat() {
  const { messages, sendMessage, addToolApprovalResponse, status, error } = useChat({
    sendAutomaticallyWhen: lastAssistantMessageIsCompleteWithApprovalResponses,
  });
  return (
    <>
      {messages.map((message) => (
        <article key={message.id}>
          <b>{words[message.role]}</b>
          {message.parts.map((part, index) => <Part key={index} part={part} answer={addToolApprovalResponse} />)}
        </article>
      ))}
      {error && <p role="alert">{error.message}</p>}
      <form action={(form) => void sendMessage({ text: form.get('text') })}>
        <input name="text" aria-label="Message" required autoFocus />
        <button disabled={status === 'submitted' || status === 'streaming'}>{words.send}</button>
      </form>
    </>
  );
}

createRoot(document.querySelector('main')).render(<Chat />);
