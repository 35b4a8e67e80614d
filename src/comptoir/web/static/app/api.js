// Requests to the owner door. A failure is always an Error whose message a person can read.
import { t } from './language.js';

export const headers = { 'x-comptoir-page': '1' };

const FRENCH = {
  wrong_password: 'Le mot de passe est incorrect.',
  invalid_key: 'Cette clé est inconnue.',
  key_revoked: 'Cette clé a été révoquée.',
  key_expired: 'Cette clé a expiré.',
  too_many_guesses: 'Trop d’essais. Réessayez dans une minute.',
  cancelled: 'La réponse a été arrêtée.',
  interrupted: 'Le serveur s’est arrêté avant la fin de cette réponse.',
  queue_full: 'La file d’attente est pleine. Réessayez dans un instant.',
  session_busy: 'Une réponse est déjà en cours dans cette conversation.',
  unknown_session: 'Cette conversation n’existe plus.',
  empty_answer: 'L’agent n’a rien répondu.',
  timeout: 'L’agent n’a pas répondu à temps.',
  shutting_down: 'Comptoir s’arrête. Réessayez dans un instant.',
  ticket_closed: 'Ce ticket est fermé.',
  empty_file: 'Le fichier est vide.',
};

export const explained = (code, message) => t(FRENCH[code] ?? message, message);
const unreachable = () => new Error(t('Le serveur ne répond pas. Vérifiez la connexion.', 'The server cannot be reached. Check the connection.'));

function refusal(status, body) {
  if (status === 401 && location.pathname !== '/login') {
    location.href = `/login?${new URLSearchParams({ next: location.pathname + location.search })}`;
  }
  return Object.assign(new Error(explained(body?.code, body?.error ?? `HTTP ${status}`)), { status, body });
}

export async function request(method, path, body, signal) {
  const sent = body === undefined ? {} : { body: JSON.stringify(body) };
  const response = await fetch(path, { method, headers, signal, ...sent }).catch((error) => {
    throw signal?.aborted ? error : unreachable();
  });
  if (!response.ok) throw refusal(response.status, await response.json().catch(() => null));
  return response;
}

export const call = async (method, path, body) => (await request(method, path, body)).json();

export function get(path, parameters = {}) {
  const given = Object.entries(parameters).filter(([, value]) => value);
  return call('GET', given.length ? `${path}?${new URLSearchParams(given)}` : path);
}

/** A failing health is a 503 with a whole body. */
export const health = () => get('/api/health').catch((error) => (error.body?.cli ? error.body : Promise.reject(error)));

export async function* events(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  try {
    for (let rest = '', read; !(read = await reader.read()).done; ) {
      const frames = (rest + read.value).split('\n\n');
      rest = frames.pop();
      for (const frame of frames) if (frame.startsWith('data: {')) yield JSON.parse(frame.slice(6));
    }
  } finally {
    reader.cancel().catch(() => {});
  }
}

/** `fetch` cannot report an upload's progress. */
export function upload(path, fields, progress = () => {}) {
  const form = new FormData();
  for (const [name, value] of Object.entries(fields)) if (value) form.append(name, value);
  return new Promise((resolve, reject) => {
    const sending = Object.assign(new XMLHttpRequest(), { responseType: 'json', onerror: () => reject(unreachable()) });
    sending.open('POST', path);
    for (const [name, value] of Object.entries(headers)) sending.setRequestHeader(name, value);
    sending.upload.onprogress = (event) => progress(event.loaded / event.total);
    sending.onload = () => (sending.status < 300 ? resolve(sending.response) : reject(refusal(sending.status, sending.response)));
    sending.send(form);
  });
}
