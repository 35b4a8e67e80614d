// Who is signed in, the project on screen, and requests on its behalf.
import { save } from '../shared/dom.js';
import { call, get, headers, request, upload } from '../app/api.js';
import { parameter } from '../app/frame.js';

const BASE = '/console/api/v1';
const SHORT_FORMS = { 'agents:read': 'agents', 'agents:execute': 'agents', 'kb:read': 'read', 'workspace:read': 'read' };

export const me = await get('/console/api/me');
export const can = (scope) => ['admin:*', scope, `${scope.split(':')[0]}:*`, SHORT_FORMS[scope]].some((held) => me.scopes.includes(held));
export const projects = can('admin:*') ? (await get(`${BASE}/projects`, { limit: 1000 })).projects.reverse() : [{ id: me.project, name: me.project }];
export const project = projects.find(({ id }) => id === parameter('project'))?.id ?? me.project;
headers['x-cradle-project'] = project;

export const address = (view, more = {}) => `/console?${new URLSearchParams({ project, view, ...more })}`;

export const api = {
  get: (path, parameters) => get(BASE + path, parameters),
  post: (path, body = {}) => call('POST', BASE + path, body),
  patch: (path, body) => call('PATCH', BASE + path, body),
  delete: (path) => call('DELETE', BASE + path),
  open: (path, signal) => request('GET', BASE + path, undefined, signal),
  upload: (path, fields, progress) => upload(BASE + path, fields, progress),
  download: async (path, name) => save(await (await api.open(path)).blob(), name),
  tool: async (name, input) => (await api.post(`/tools/${name}`, input)).output,
  policy: async (changes) => (await (changes ? api.patch(`/projects/${project}`, changes) : api.get(`/projects/${project}`))).project,
};
