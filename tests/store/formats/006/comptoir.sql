BEGIN TRANSACTION;
CREATE TABLE agents (
	project TEXT NOT NULL, 
	id TEXT NOT NULL, 
	definition JSON NOT NULL, 
	created_at DOUBLE NOT NULL, 
	CONSTRAINT pk_agents PRIMARY KEY (project, id), 
	CONSTRAINT fk_agents_project FOREIGN KEY(project) REFERENCES projects (id) ON DELETE CASCADE
);
INSERT INTO "agents" VALUES('boutique','ventes','{"name": "", "description": "", "instructions": "Tu pr\u00e9pares des devis.", "model": null, "tools": ["*"]}',1.79827620255114054674e+09);
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('006');
CREATE TABLE alerts (
	id TEXT NOT NULL, 
	"key" TEXT NOT NULL, 
	project TEXT NOT NULL, 
	created_at DOUBLE NOT NULL, 
	name TEXT NOT NULL, 
	"query" TEXT NOT NULL, 
	source TEXT, 
	webhook_url TEXT, 
	telegram_chat_id TEXT, 
	paused BOOLEAN NOT NULL, 
	sent INTEGER NOT NULL, 
	last_sent_at DOUBLE, 
	CONSTRAINT pk_alerts PRIMARY KEY (id), 
	CONSTRAINT fk_alerts_project FOREIGN KEY(project) REFERENCES projects (id) ON DELETE CASCADE, 
	CONSTRAINT uq_alerts_project_key UNIQUE (project, "key")
);
CREATE TABLE application_versions (
    version_id TEXT NOT NULL PRIMARY KEY,
    version_name TEXT NOT NULL UNIQUE,
    version_timestamp INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000),
    created_at INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000)
, "application_name" TEXT DEFAULT NULL);
INSERT INTO "application_versions" VALUES('433a0c38-5ab1-404c-832f-d1e6caa130fe','1',1798276204000,1798276204000,'comptoir');
CREATE TABLE approvals (
	id TEXT NOT NULL, 
	tool TEXT NOT NULL, 
	digest TEXT NOT NULL, 
	state TEXT NOT NULL, 
	project TEXT NOT NULL, 
	input JSON NOT NULL, 
	result JSON, 
	changed_at DOUBLE NOT NULL, 
	CONSTRAINT pk_approvals PRIMARY KEY (id), 
	CONSTRAINT fk_approvals_project FOREIGN KEY(project) REFERENCES projects (id) ON DELETE CASCADE
);
CREATE TABLE audit (
	id TEXT NOT NULL, 
	project TEXT NOT NULL, 
	actor TEXT NOT NULL, 
	action TEXT NOT NULL, 
	target TEXT NOT NULL, 
	at DOUBLE NOT NULL, 
	detail JSON NOT NULL, 
	CONSTRAINT pk_audit PRIMARY KEY (id)
);
INSERT INTO "audit" VALUES('au_2918db83d4da07ed','default','owner','project.create','boutique',1.79827619918963122367e+09,'{}');
INSERT INTO "audit" VALUES('au_91add9ec0c38f3d4','boutique','owner','key.create','key_cd7ae6415b62',1.79827619999216699602e+09,'{"scopes": ["admin:*"], "role": "admin"}');
INSERT INTO "audit" VALUES('au_63a817cab5123237','boutique','owner','key.create','key_ac46a99ecec3',1.79827620075491118436e+09,'{"scopes": ["admin:*"], "role": "admin"}');
INSERT INTO "audit" VALUES('au_1b4980d2651dbdb2','boutique','key_cd7ae6415b62','key.revoke','key_ac46a99ecec3',1.79827620247518825532e+09,'{}');
INSERT INTO "audit" VALUES('au_56b6112099700c1b','boutique','key_cd7ae6415b62','project.policy','boutique',1.79827620253288698198e+09,'{"changed": ["triage", "operators", "webhook secret"]}');
INSERT INTO "audit" VALUES('au_413f43b4fc6d7f38','boutique','key_cd7ae6415b62','agent.create','ventes',1.79827620255256533619e+09,'{}');
INSERT INTO "audit" VALUES('au_63a49bdfd46a225a','boutique','key_cd7ae6415b62','kb.add','doc_66e9f6fa201542aa',1.79827620275914478297e+09,'{"audience": "public"}');
INSERT INTO "audit" VALUES('au_52de3b16a3d5c5d5','boutique','key_cd7ae6415b62','kb.add','doc_f150a6ad56068196',1.79827620277563142775e+09,'{"audience": "public"}');
INSERT INTO "audit" VALUES('au_52ef96fe5e0b1122','boutique','key_cd7ae6415b62','kb.delete','doc_f150a6ad56068196',1.79827620278604745863e+09,'{}');
INSERT INTO "audit" VALUES('au_666dbd091634d901','boutique','key_cd7ae6415b62','table.import','table_033852b568f0',1.79827620308366060257e+09,'{"rows": 1}');
INSERT INTO "audit" VALUES('au_819f47e6859a9616','boutique','key_cd7ae6415b62','ticket.reply','0a0f069b-f760-4044-b059-3d75765eecd4',1.79827620517135953904e+09,'{}');
CREATE TABLE backlog (
	chat TEXT NOT NULL, 
	message INTEGER NOT NULL, 
	project TEXT NOT NULL, 
	sender TEXT NOT NULL, 
	callback JSON, 
	late_at DOUBLE, 
	CONSTRAINT pk_backlog PRIMARY KEY (chat, message), 
	CONSTRAINT fk_backlog_chat FOREIGN KEY(chat) REFERENCES chats (id) ON DELETE CASCADE
);
INSERT INTO "backlog" VALUES('72018fcc71bb00b8c299af4fc8f45686',1,'boutique','key_cd7ae6415b62',NULL,NULL);
CREATE TABLE boards (
	id TEXT NOT NULL, 
	"key" TEXT NOT NULL, 
	project TEXT NOT NULL, 
	created_at DOUBLE NOT NULL, 
	name TEXT NOT NULL, 
	home BOOLEAN NOT NULL, 
	searches JSON NOT NULL, 
	tables JSON NOT NULL, 
	items JSON NOT NULL, 
	CONSTRAINT pk_boards PRIMARY KEY (id), 
	CONSTRAINT fk_boards_project FOREIGN KEY(project) REFERENCES projects (id) ON DELETE CASCADE, 
	CONSTRAINT uq_boards_project_key UNIQUE (project, "key")
);
CREATE TABLE bookmarks (
	id TEXT NOT NULL, 
	"key" TEXT NOT NULL, 
	project TEXT NOT NULL, 
	created_at DOUBLE NOT NULL, 
	url TEXT NOT NULL, 
	title TEXT NOT NULL, 
	note TEXT NOT NULL, 
	tags JSON NOT NULL, 
	CONSTRAINT pk_bookmarks PRIMARY KEY (id), 
	CONSTRAINT fk_bookmarks_project FOREIGN KEY(project) REFERENCES projects (id) ON DELETE CASCADE, 
	CONSTRAINT uq_bookmarks_project_key UNIQUE (project, "key")
);
CREATE TABLE bots (
	project TEXT NOT NULL, 
	username TEXT, 
	error TEXT, 
	since DOUBLE NOT NULL, 
	CONSTRAINT pk_bots PRIMARY KEY (project), 
	CONSTRAINT fk_bots_project FOREIGN KEY(project) REFERENCES projects (id) ON DELETE CASCADE
);
CREATE TABLE chats (
	id TEXT NOT NULL, 
	channel TEXT NOT NULL, 
	name TEXT NOT NULL, 
	project TEXT NOT NULL, 
	last INTEGER NOT NULL, 
	callback JSON, 
	callback_key TEXT, 
	updated_at DOUBLE NOT NULL, 
	CONSTRAINT pk_chats PRIMARY KEY (id), 
	CONSTRAINT fk_chats_project FOREIGN KEY(project) REFERENCES projects (id) ON DELETE CASCADE
);
INSERT INTO "chats" VALUES('971aed8d1b19f89e2dad1958ed0f5dae','http','waiting','boutique',3,NULL,NULL,1.79827620516968488687e+09);
INSERT INTO "chats" VALUES('72018fcc71bb00b8c299af4fc8f45686','http','queued','boutique',1,NULL,NULL,1798276205.17775);
CREATE TABLE dbos_migrations (version INTEGER NOT NULL PRIMARY KEY);
INSERT INTO "dbos_migrations" VALUES(142);
CREATE TABLE deliveries (
	place INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	id TEXT NOT NULL, 
	lane TEXT NOT NULL, 
	kind TEXT NOT NULL, 
	event TEXT NOT NULL, 
	target TEXT NOT NULL, 
	shown_target TEXT NOT NULL, 
	status TEXT NOT NULL, 
	project TEXT NOT NULL, 
	chat TEXT, 
	filename TEXT, 
	signature TEXT, 
	error TEXT, 
	attempts INTEGER NOT NULL, 
	created_at DOUBLE NOT NULL, 
	expires_at DOUBLE NOT NULL, 
	next_at DOUBLE, 
	ended_at DOUBLE, 
	body BLOB NOT NULL, 
	CONSTRAINT fk_deliveries_project FOREIGN KEY(project) REFERENCES projects (id) ON DELETE CASCADE, 
	CONSTRAINT uq_deliveries_id UNIQUE (id)
);
CREATE TABLE documents (
	id TEXT NOT NULL, 
	origin TEXT NOT NULL, 
	title TEXT NOT NULL, 
	format TEXT NOT NULL, 
	audience TEXT NOT NULL, 
	digest TEXT NOT NULL, 
	project TEXT NOT NULL, 
	url TEXT, 
	warning TEXT, 
	bytes BIGINT NOT NULL, 
	last_passage BIGINT NOT NULL, 
	passages INTEGER NOT NULL, 
	created_at DOUBLE NOT NULL, 
	updated_at DOUBLE NOT NULL, 
	CONSTRAINT pk_documents PRIMARY KEY (id), 
	CONSTRAINT fk_documents_project FOREIGN KEY(project) REFERENCES projects (id) ON DELETE CASCADE, 
	CONSTRAINT uq_documents_project_origin UNIQUE (project, origin)
);
INSERT INTO "documents" VALUES('doc_66e9f6fa201542aa','text:c2a4ef70a9ee14a406a21fdbe4e352911c15b48e457aa2a7e7ed4a29a22cc5c3','Garantie','markdown','public','c2a4ef70a9ee14a406a21fdbe4e352911c15b48e457aa2a7e7ed4a29a22cc5c3','boutique',NULL,NULL,25,1,1,1.79827620275549077992e+09,1.79827620275549077992e+09);
CREATE TABLE "durable_object_state" (
    "application_name" TEXT NOT NULL,
    "object_name" TEXT NOT NULL,
    "object_id" TEXT NOT NULL,
    "key" TEXT NOT NULL,
    "value" TEXT NOT NULL,
    "serialization" TEXT,
    "updated_at" INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000),
    PRIMARY KEY ("application_name", "object_name", "object_id", "key")
);
CREATE TABLE "external_objects" (
    "object_key" TEXT NOT NULL,
    "store_id" TEXT NOT NULL,
    "workflow_uuid" TEXT NOT NULL,
    "created_at" INTEGER NOT NULL,
    PRIMARY KEY ("store_id", "object_key")
);
CREATE TABLE grants (
	id TEXT NOT NULL, 
	sealed TEXT NOT NULL, 
	CONSTRAINT pk_grants PRIMARY KEY (id)
);
CREATE TABLE items (
	id TEXT NOT NULL, 
	"key" TEXT NOT NULL, 
	project TEXT NOT NULL, 
	created_at DOUBLE NOT NULL, 
	source TEXT NOT NULL, 
	published_at DOUBLE, 
	at DOUBLE, 
	guid TEXT, 
	title TEXT, 
	url TEXT, 
	author TEXT, 
	text TEXT, 
	CONSTRAINT pk_items PRIMARY KEY (id), 
	CONSTRAINT fk_items_source FOREIGN KEY(source) REFERENCES sources (id) ON DELETE CASCADE, 
	CONSTRAINT fk_items_project FOREIGN KEY(project) REFERENCES projects (id) ON DELETE CASCADE, 
	CONSTRAINT uq_items_project_key UNIQUE (project, "key")
);
CREATE TABLE keys (
	id TEXT NOT NULL, 
	hash TEXT NOT NULL, 
	hint TEXT NOT NULL, 
	name TEXT NOT NULL, 
	role TEXT NOT NULL, 
	project TEXT NOT NULL, 
	scopes JSON NOT NULL, 
	rate INTEGER, 
	created_at DOUBLE NOT NULL, 
	budget_usd DOUBLE, 
	expires_at DOUBLE, 
	revoked_at DOUBLE, 
	CONSTRAINT pk_keys PRIMARY KEY (id), 
	CONSTRAINT fk_keys_project FOREIGN KEY(project) REFERENCES projects (id) ON DELETE CASCADE, 
	CONSTRAINT uq_keys_hash UNIQUE (hash)
);
INSERT INTO "keys" VALUES('key_cd7ae6415b62','e204954ee61bf1b051a0ddcf8eee1404adaebd7b56d4cd3fee858aba97746f75','tore','','admin','boutique','["admin:*"]',NULL,1.79827619999084544182e+09,NULL,NULL,NULL);
INSERT INTO "keys" VALUES('key_ac46a99ecec3','15ab28036418b07cec96e9b977594efe12663f7f09374d4348a1c5b189dff604','oked','','admin','boutique','["admin:*"]',NULL,1.79827620075371170048e+09,NULL,NULL,1.7982762024742329121e+09);
CREATE TABLE marks (
	name TEXT NOT NULL, 
	value TEXT NOT NULL, 
	CONSTRAINT pk_marks PRIMARY KEY (name)
);
CREATE TABLE messages (
	chat TEXT NOT NULL, 
	id INTEGER NOT NULL, 
	ticket TEXT NOT NULL, 
	author TEXT NOT NULL, 
	reply_to INTEGER, 
	held_by TEXT, 
	created_at DOUBLE NOT NULL, 
	detail JSON NOT NULL, 
	text TEXT NOT NULL, 
	data BLOB, 
	CONSTRAINT pk_messages PRIMARY KEY (chat, id), 
	CONSTRAINT fk_messages_chat FOREIGN KEY(chat) REFERENCES chats (id) ON DELETE CASCADE
);
INSERT INTO "messages" VALUES('971aed8d1b19f89e2dad1958ed0f5dae',1,'0a0f069b-f760-4044-b059-3d75765eecd4','customer',NULL,NULL,1.79827620415025734908e+09,'{}','Je veux parler à un conseiller',NULL);
INSERT INTO "messages" VALUES('971aed8d1b19f89e2dad1958ed0f5dae',2,'0a0f069b-f760-4044-b059-3d75765eecd4','system',1,NULL,1.79827620514901328086e+09,'{"notice": "handed_over"}','Je transmets votre demande à un conseiller, qui vous répondra ici dès que possible.',NULL);
INSERT INTO "messages" VALUES('971aed8d1b19f89e2dad1958ed0f5dae',3,'0a0f069b-f760-4044-b059-3d75765eecd4','operator',NULL,'unread',1.79827620516968488687e+09,'{"markdown": false}','Je regarde.',NULL);
INSERT INTO "messages" VALUES('72018fcc71bb00b8c299af4fc8f45686',1,'1d81e5ae-d367-435e-8f09-58735a0af745','customer',NULL,NULL,1798276205.17775,'{}','Quelle est la garantie ?',NULL);
CREATE TABLE nodes (
	id TEXT NOT NULL, 
	seen_at DOUBLE NOT NULL, 
	CONSTRAINT pk_nodes PRIMARY KEY (id)
);
CREATE TABLE notifications (
    message_uuid TEXT NOT NULL DEFAULT (hex(randomblob(16))) PRIMARY KEY,
    destination_uuid TEXT NOT NULL,
    topic TEXT,
    message TEXT NOT NULL,
    created_at_epoch_ms INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000), "serialization" TEXT DEFAULT NULL, "consumed" BOOLEAN NOT NULL DEFAULT FALSE, consumed_by_function_id INTEGER,
    FOREIGN KEY (destination_uuid) REFERENCES workflow_status(workflow_uuid) 
        ON UPDATE CASCADE ON DELETE CASCADE
);
CREATE TABLE "operation_outputs" (
    workflow_uuid TEXT NOT NULL,
    function_id INTEGER NOT NULL,
    function_name TEXT NOT NULL DEFAULT '',
    output TEXT,
    error TEXT,
    child_workflow_id TEXT,
    started_at_epoch_ms INTEGER,
    completed_at_epoch_ms INTEGER,
    serialization TEXT,
    application_name TEXT DEFAULT NULL,
    retention_timestamp INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000),
    PRIMARY KEY (workflow_uuid, function_id)
);
CREATE TABLE passages (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	shelf TEXT NOT NULL, 
	at DOUBLE NOT NULL, 
	owner TEXT NOT NULL, 
	tag TEXT NOT NULL, 
	locator TEXT NOT NULL, 
	about TEXT NOT NULL, 
	text TEXT NOT NULL, 
	terms BLOB NOT NULL, 
	vector BLOB, 
	CONSTRAINT fk_passages_shelf FOREIGN KEY(shelf) REFERENCES shelves (id) ON DELETE CASCADE
);
INSERT INTO "passages" VALUES(1,'f8929231388d7dc3',1.79827620275549077992e+09,'doc_66e9f6fa201542aa','public','','Garantie','La garantie dure 24 mois.',X'B2FD9CE0CF7F6C4DE51BE640BCA5A042B2FD9CE0CF7F6C4D9C89949C6C4B5F5144CEDF7F1D70997D5B26A427CA2EB8BB',NULL);
CREATE TABLE projects (
	id TEXT NOT NULL, 
	name TEXT NOT NULL, 
	budget_usd DOUBLE, 
	created_at DOUBLE NOT NULL, policy JSON, secrets JSON, 
	CONSTRAINT pk_projects PRIMARY KEY (id)
);
INSERT INTO "projects" VALUES('default','Default',NULL,1.79827619913329195969e+09,NULL,NULL);
INSERT INTO "projects" VALUES('boutique','boutique',NULL,1798276199.18915,'{"triage": "rules", "operators": {"remindMinutes": null, "releaseMinutes": null}}','{"webhook": "gAAAAABrL4RqEBQjwyiwHZD59GbZBSxdG2AjmN0ROOtKbH1jep4tbTlOZVkpcllP2OOqzs1-6wm9VukKQ5JFOFE5BmpPyXZrProTZtN7dF-qYhvKMFnBf84="}');
CREATE TABLE queues (
    queue_id TEXT PRIMARY KEY DEFAULT (hex(randomblob(16))),
    name TEXT NOT NULL UNIQUE,
    concurrency INTEGER,
    worker_concurrency INTEGER,
    rate_limit_max INTEGER,
    rate_limit_period_sec REAL,
    priority_enabled BOOLEAN NOT NULL DEFAULT FALSE,
    partition_queue BOOLEAN NOT NULL DEFAULT FALSE,
    polling_interval_sec REAL NOT NULL DEFAULT 1.0,
    created_at INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000),
    updated_at INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000)
, "application_name" TEXT DEFAULT NULL, "partition_concurrency" INTEGER DEFAULT NULL, "partition_worker_concurrency" INTEGER DEFAULT NULL, "partition_rate_limit_max" INTEGER DEFAULT NULL, "partition_rate_limit_period_sec" REAL DEFAULT NULL);
INSERT INTO "queues" VALUES('CB52E74626ADD8DC3E302584135D7E3B','deliver',NULL,128,NULL,NULL,1,1,1.0,1798276204000,1798276204122,'comptoir',1,NULL,NULL,NULL);
INSERT INTO "queues" VALUES('614EA7521E9FD7DAAC198A3997D02D3F','embed',NULL,1,NULL,NULL,1,1,1.0,1798276204000,1798276204135,'comptoir',1,NULL,NULL,NULL);
INSERT INTO "queues" VALUES('09F71271650FB761075E7097D0150EE6','poll',NULL,8,NULL,NULL,1,1,1.0,1798276204000,1798276204138,'comptoir',1,NULL,NULL,NULL);
INSERT INTO "queues" VALUES('E62276F1675529E2EE08DCB894EF14C0','answer',NULL,64,NULL,NULL,1,1,1.0,1798276204000,1798276204140,'comptoir',1,NULL,NULL,NULL);
INSERT INTO "queues" VALUES('432AE269EB7DE05384C3FF1D0C6B7424','telegram',NULL,200,NULL,NULL,1,1,1.0,1798276204000,1798276204142,'comptoir',1,NULL,NULL,NULL);
CREATE TABLE receipts (
	project TEXT NOT NULL, 
	"key" TEXT NOT NULL, 
	digest TEXT NOT NULL, 
	ticket TEXT NOT NULL, 
	chat TEXT NOT NULL, 
	message INTEGER NOT NULL, 
	created_at DOUBLE NOT NULL, 
	CONSTRAINT pk_receipts PRIMARY KEY (project, "key"), 
	CONSTRAINT fk_receipts_chat FOREIGN KEY(chat) REFERENCES chats (id) ON DELETE CASCADE
);
CREATE TABLE session_files (
	session_id TEXT NOT NULL, 
	name TEXT NOT NULL, 
	digest TEXT NOT NULL, 
	data BLOB NOT NULL, 
	CONSTRAINT pk_session_files PRIMARY KEY (session_id, name), 
	CONSTRAINT fk_session_files_session_id FOREIGN KEY(session_id) REFERENCES sessions (id) ON DELETE CASCADE
);
CREATE TABLE session_totals (
	id INTEGER NOT NULL, 
	sessions BIGINT NOT NULL, 
	bytes BIGINT NOT NULL, 
	CONSTRAINT pk_session_totals PRIMARY KEY (id)
);
INSERT INTO "session_totals" VALUES(1,2,25452);
CREATE TABLE session_turns (
	session_id TEXT NOT NULL, 
	number INTEGER NOT NULL, 
	record TEXT NOT NULL, 
	CONSTRAINT pk_session_turns PRIMARY KEY (session_id, number), 
	CONSTRAINT fk_session_turns_session_id FOREIGN KEY(session_id) REFERENCES sessions (id) ON DELETE CASCADE
);
INSERT INTO "session_turns" VALUES('s_edf390255ecf',1,'{"prompt":"abricot","at":1798276203.112952,"decision":false,"attachments":[{"name":"fruit.txt","content_type":"text/plain","kind":"text","size":6,"folder":"1f0c8b0a"}],"status":"completed","answer":"Bonjour.","error":null,"code":null,"warning":null,"parts":[{"type":"step"},{"text":"Bonjour.","type":"text"}],"model":"claude-sonnet-5-6","cost_usd":0.003,"duration_ms":436}');
INSERT INTO "session_turns" VALUES('s_9b8a406c4fb8',1,'{"prompt":"abricot","at":1798276203.9064395,"decision":false,"attachments":[{"name":"fruit.txt","content_type":"text/plain","kind":"text","size":6,"folder":"e3e3eaa4"}],"status":"completed","answer":"Bonjour.","error":null,"code":null,"warning":null,"parts":[{"type":"step"},{"text":"Bonjour.","type":"text"}],"model":"main","cost_usd":0.002,"duration_ms":33}');
CREATE TABLE sessions (
	id TEXT NOT NULL, 
	agent TEXT NOT NULL, 
	runtime TEXT NOT NULL, 
	title TEXT NOT NULL, 
	turns INTEGER NOT NULL, 
	turn_bytes BIGINT NOT NULL, 
	file_bytes BIGINT NOT NULL, 
	created_at DOUBLE NOT NULL, 
	updated_at DOUBLE NOT NULL, 
	fence BIGINT NOT NULL, 
	leased_by TEXT, 
	leased_until DOUBLE NOT NULL, 
	CONSTRAINT pk_sessions PRIMARY KEY (id)
);
INSERT INTO "sessions" VALUES('s_edf390255ecf','web-agent','claude-cli','abricot',1,372,24715,1.79827620311295199393e+09,1.79827620359730672833e+09,1,NULL,0.0);
INSERT INTO "sessions" VALUES('s_9b8a406c4fb8','web-agent','model','abricot',1,359,6,1.79827620390643954273e+09,1.79827620394585537908e+09,1,NULL,0.0);
CREATE TABLE shelves (
	id TEXT NOT NULL, 
	kind TEXT NOT NULL, 
	embedder TEXT NOT NULL, 
	project TEXT NOT NULL, 
	last BIGINT NOT NULL, 
	changes BIGINT NOT NULL, 
	embedded BIGINT NOT NULL, 
	CONSTRAINT pk_shelves PRIMARY KEY (id), 
	CONSTRAINT fk_shelves_project FOREIGN KEY(project) REFERENCES projects (id) ON DELETE CASCADE, 
	CONSTRAINT uq_shelves_project_kind UNIQUE (project, kind)
);
INSERT INTO "shelves" VALUES('f8929231388d7dc3','kb','','boutique',2,1,0);
CREATE TABLE sources (
	id TEXT NOT NULL, 
	"key" TEXT NOT NULL, 
	project TEXT NOT NULL, 
	created_at DOUBLE NOT NULL, 
	kind TEXT NOT NULL, 
	url TEXT NOT NULL, 
	title TEXT NOT NULL, 
	status TEXT NOT NULL, 
	error TEXT, 
	failures INTEGER NOT NULL, 
	every_minutes DOUBLE, 
	failing_since DOUBLE, 
	last_success_at DOUBLE, 
	polled_at DOUBLE, 
	next_at DOUBLE, 
	search JSON, 
	memory JSON NOT NULL, 
	CONSTRAINT pk_sources PRIMARY KEY (id), 
	CONSTRAINT fk_sources_project FOREIGN KEY(project) REFERENCES projects (id) ON DELETE CASCADE, 
	CONSTRAINT uq_sources_project_key UNIQUE (project, "key")
);
CREATE TABLE streams (
    workflow_uuid TEXT NOT NULL,
    key TEXT NOT NULL,
    value TEXT NOT NULL,
    "offset" INTEGER NOT NULL, function_id INTEGER NOT NULL DEFAULT 0, "serialization" TEXT DEFAULT NULL,
    PRIMARY KEY (workflow_uuid, key, "offset"),
    FOREIGN KEY (workflow_uuid) REFERENCES workflow_status(workflow_uuid) 
        ON UPDATE CASCADE ON DELETE CASCADE
);
CREATE TABLE table_rows (
	owner TEXT NOT NULL, 
	id INTEGER NOT NULL, 
	cells JSON NOT NULL, 
	CONSTRAINT pk_table_rows PRIMARY KEY (owner, id), 
	CONSTRAINT fk_table_rows_owner FOREIGN KEY(owner) REFERENCES tables (id) ON DELETE CASCADE
);
INSERT INTO "table_rows" VALUES('table_033852b568f0',1,'["Th\u00e9", 4.5]');
CREATE TABLE tables (
	id TEXT NOT NULL, 
	"key" TEXT NOT NULL, 
	project TEXT NOT NULL, 
	created_at DOUBLE NOT NULL, 
	name TEXT NOT NULL, 
	columns JSON NOT NULL, 
	rows INTEGER NOT NULL, 
	last_row INTEGER NOT NULL, 
	characters INTEGER NOT NULL, 
	CONSTRAINT pk_tables PRIMARY KEY (id), 
	CONSTRAINT fk_tables_project FOREIGN KEY(project) REFERENCES projects (id) ON DELETE CASCADE, 
	CONSTRAINT uq_tables_project_key UNIQUE (project, "key")
);
INSERT INTO "tables" VALUES('table_033852b568f0','prix','boutique',1.79827620307855749132e+09,'Prix','[{"name": "Article", "type": "text", "unit": null}, {"name": "Prix", "type": "number", "unit": null}]',1,1,12);
CREATE TABLE tickets (
	id TEXT NOT NULL, 
	project TEXT NOT NULL, 
	status TEXT NOT NULL, 
	risk TEXT NOT NULL, 
	preview TEXT NOT NULL, 
	chat TEXT NOT NULL, 
	intent TEXT, 
	language TEXT, 
	agent TEXT, 
	assignee TEXT, 
	created_at DOUBLE NOT NULL, 
	updated_at DOUBLE NOT NULL, 
	idle_since DOUBLE, 
	reminded_at DOUBLE, 
	reasons JSON NOT NULL, 
	channel_meta JSON NOT NULL, 
	contact JSON, 
	draft JSON, 
	CONSTRAINT pk_tickets PRIMARY KEY (id), 
	CONSTRAINT fk_tickets_chat FOREIGN KEY(chat) REFERENCES chats (id) ON DELETE CASCADE
);
INSERT INTO "tickets" VALUES('0a0f069b-f760-4044-b059-3d75765eecd4','boutique','assigned','high','Je veux parler à un conseiller','971aed8d1b19f89e2dad1958ed0f5dae','human','fr','support','key_cd7ae6415b62',1.79827620414963579176e+09,1.79827620517065477371e+09,1.79827620517065620421e+09,NULL,'[{"code": "human_requested", "detail": "parler a un conseiller"}]','{}',NULL,NULL);
INSERT INTO "tickets" VALUES('1d81e5ae-d367-435e-8f09-58735a0af745','boutique','open','low','Quelle est la garantie ?','72018fcc71bb00b8c299af4fc8f45686',NULL,NULL,NULL,NULL,1.79827620517757463458e+09,1.79827620517757463458e+09,NULL,NULL,'[]','{}',NULL,NULL);
CREATE TABLE usage (
	project TEXT NOT NULL, 
	"key" TEXT NOT NULL, 
	agent TEXT NOT NULL, 
	day DOUBLE NOT NULL, 
	cost_usd DOUBLE NOT NULL, 
	turns BIGINT NOT NULL, 
	failures BIGINT NOT NULL, 
	unpriced BIGINT NOT NULL, 
	input_tokens BIGINT NOT NULL, 
	output_tokens BIGINT NOT NULL, 
	duration_ms BIGINT NOT NULL, 
	CONSTRAINT pk_usage PRIMARY KEY (project, day, "key", agent)
);
INSERT INTO "usage" VALUES('default','owner','web-agent',1798243200.0,0.005,2,0,0,2000,200,469);
CREATE TABLE waits (
	id TEXT NOT NULL, 
	node TEXT NOT NULL, 
	chat TEXT NOT NULL, 
	message INTEGER NOT NULL, 
	until DOUBLE NOT NULL, 
	CONSTRAINT pk_waits PRIMARY KEY (id), 
	CONSTRAINT fk_waits_chat FOREIGN KEY(chat) REFERENCES chats (id) ON DELETE CASCADE
);
CREATE TABLE workflow_events (
    workflow_uuid TEXT NOT NULL,
    key TEXT NOT NULL,
    value TEXT NOT NULL, "serialization" TEXT DEFAULT NULL,
    PRIMARY KEY (workflow_uuid, key),
    FOREIGN KEY (workflow_uuid) REFERENCES workflow_status(workflow_uuid) 
        ON UPDATE CASCADE ON DELETE CASCADE
);
CREATE TABLE workflow_events_history (
    workflow_uuid TEXT NOT NULL,
    function_id INTEGER NOT NULL,
    key TEXT NOT NULL,
    value TEXT NOT NULL, "serialization" TEXT DEFAULT NULL,
    PRIMARY KEY (workflow_uuid, function_id, key),
    FOREIGN KEY (workflow_uuid) REFERENCES workflow_status(workflow_uuid)
        ON UPDATE CASCADE ON DELETE CASCADE
);
CREATE TABLE workflow_input (
    workflow_uuid TEXT NOT NULL PRIMARY KEY,
    inputs TEXT,
    retention_timestamp INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000)
);
INSERT INTO "workflow_input" VALUES('01798276204152456435-7e37d400','{"namedArgs":{},"positionalArgs":["answer","971aed8d1b19f89e2dad1958ed0f5dae"]}',1798276204000);
INSERT INTO "workflow_input" VALUES('01798276205178140817-8d173187','{"namedArgs":{},"positionalArgs":["answer","72018fcc71bb00b8c299af4fc8f45686"]}',1798276205000);
CREATE TABLE workflow_output (
    workflow_uuid TEXT NOT NULL PRIMARY KEY,
    output TEXT,
    error TEXT,
    retention_timestamp INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000)
);
INSERT INTO "workflow_output" VALUES('01798276204152456435-7e37d400','null',NULL,1798276205000);
CREATE TABLE workflow_schedules (
    schedule_id TEXT PRIMARY KEY,
    schedule_name TEXT NOT NULL UNIQUE,
    workflow_name TEXT NOT NULL,
    workflow_class_name TEXT,
    schedule TEXT NOT NULL,
    status TEXT NOT NULL DEFAULT 'ACTIVE',
    context TEXT NOT NULL
, "last_fired_at" TEXT DEFAULT NULL, "automatic_backfill" BOOLEAN NOT NULL DEFAULT FALSE, "cron_timezone" TEXT DEFAULT NULL, "queue_name" TEXT DEFAULT NULL, "application_name" TEXT DEFAULT NULL, "object_name" TEXT DEFAULT NULL, "object_id" TEXT DEFAULT NULL, "queue_partition_key" TEXT DEFAULT NULL);
CREATE TABLE workflow_status (
    workflow_uuid TEXT PRIMARY KEY,
    status TEXT,
    name TEXT,
    authenticated_user TEXT,
    assumed_role TEXT,
    authenticated_roles TEXT,
    request TEXT,
    output TEXT,
    error TEXT,
    executor_id TEXT,
    created_at INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000),
    updated_at INTEGER NOT NULL DEFAULT (strftime('%s','now') * 1000),
    application_version TEXT,
    application_id TEXT,
    class_name TEXT DEFAULT NULL,
    config_name TEXT DEFAULT NULL,
    recovery_attempts INTEGER DEFAULT 0,
    queue_name TEXT,
    workflow_timeout_ms INTEGER,
    workflow_deadline_epoch_ms INTEGER,
    inputs TEXT,
    started_at_epoch_ms INTEGER,
    deduplication_id TEXT,
    priority INTEGER NOT NULL DEFAULT 0
, queue_partition_key TEXT, forked_from TEXT, "owner_xid" TEXT DEFAULT NULL, "parent_workflow_id" TEXT DEFAULT NULL, "serialization" TEXT DEFAULT NULL, "delay_until_epoch_ms" BIGINT DEFAULT NULL, "was_forked_from" BOOLEAN NOT NULL DEFAULT FALSE, "rate_limited" BOOLEAN NOT NULL DEFAULT FALSE, "completed_at" BIGINT, "attributes" TEXT, "schedule_name" TEXT, "debounce_deadline_epoch_ms" BIGINT DEFAULT NULL, "is_debounced" BOOLEAN NOT NULL DEFAULT FALSE, "application_name" TEXT DEFAULT NULL, "creator_xid" TEXT DEFAULT NULL, "suspend_key" TEXT DEFAULT NULL, "archive_pending" BOOLEAN DEFAULT NULL, "result_waiter_ids" TEXT DEFAULT NULL, "object_name" TEXT DEFAULT NULL, "object_id" TEXT DEFAULT NULL);
INSERT INTO "workflow_status" VALUES('01798276204152456435-7e37d400','SUCCESS','job',NULL,NULL,NULL,NULL,NULL,NULL,'2ff210893a1b769e',1798276204000,1798276205000,'1',NULL,NULL,NULL,1,'answer',NULL,NULL,NULL,1798276205000,NULL,0,'971aed8d1b19f89e2dad1958ed0f5dae',NULL,NULL,NULL,'portable_json',NULL,0,0,1798276205000,'null',NULL,NULL,0,'comptoir','5872b358-715e-4bdf-a6a1-23f47a4a0e39',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "workflow_status" VALUES('01798276205178140817-8d173187','PENDING','job',NULL,NULL,NULL,NULL,NULL,NULL,'2ff210893a1b769e',1798276205000,1798276205000,'1',NULL,NULL,NULL,1,'answer',NULL,NULL,NULL,1798276205000,NULL,0,'72018fcc71bb00b8c299af4fc8f45686',NULL,'c63c0805-413f-4e98-882a-21853893483d',NULL,'portable_json',NULL,0,0,NULL,'null',NULL,NULL,0,'comptoir','639a1e68-a25e-4c3d-a4be-37b58c53cb5e',NULL,NULL,NULL,NULL,NULL);
CREATE TABLE workspaces (
	project TEXT NOT NULL, 
	settings JSON NOT NULL, 
	day INTEGER NOT NULL, 
	credits INTEGER NOT NULL, 
	CONSTRAINT pk_workspaces PRIMARY KEY (project), 
	CONSTRAINT fk_workspaces_project FOREIGN KEY(project) REFERENCES projects (id) ON DELETE CASCADE
);
CREATE INDEX ix_sessions_updated_at_id ON sessions (updated_at, id);
CREATE INDEX ix_sessions_leased_by ON sessions (leased_by);
CREATE INDEX ix_keys_project_created_at_id ON keys (project, created_at, id);
CREATE INDEX ix_usage_key_day ON usage ("key", day);
CREATE INDEX ix_audit_project_at_id ON audit (project, at, id);
CREATE INDEX ix_approvals_changed_at ON approvals (changed_at);
CREATE INDEX ix_approvals_project_digest ON approvals (project, digest);
CREATE INDEX ix_passages_shelf_id_tag ON passages (shelf, id, tag);
CREATE INDEX ix_passages_owner_id ON passages (owner, id);
CREATE INDEX ix_documents_project_created_at_id ON documents (project, created_at, id);
CREATE INDEX ix_chats_project_updated_at ON chats (project, updated_at);
CREATE INDEX ix_chats_callback_key ON chats (callback_key);
CREATE INDEX ix_messages_chat_held_by_id ON messages (chat, held_by, id);
CREATE INDEX ix_messages_chat_reply_to ON messages (chat, reply_to);
CREATE INDEX ix_messages_created_at ON messages (created_at);
CREATE INDEX ix_backlog_project ON backlog (project);
CREATE INDEX ix_backlog_late_at ON backlog (late_at);
CREATE INDEX ix_tickets_idle_since ON tickets (idle_since);
CREATE INDEX ix_tickets_project_updated_at_id ON tickets (project, updated_at, id);
CREATE INDEX ix_tickets_chat ON tickets (chat);
CREATE UNIQUE INDEX uq_tickets_live ON tickets (chat) WHERE status <> 'closed';
CREATE INDEX ix_tickets_project_status_updated_at_id ON tickets (project, status, updated_at, id);
CREATE INDEX ix_receipts_chat ON receipts (chat);
CREATE INDEX ix_receipts_created_at ON receipts (created_at);
CREATE INDEX ix_deliveries_project_created_at_id ON deliveries (project, created_at, id);
CREATE INDEX ix_deliveries_lane_status_place ON deliveries (lane, status, place);
CREATE INDEX ix_deliveries_chat ON deliveries (chat);
CREATE INDEX ix_deliveries_next_at ON deliveries (next_at);
CREATE INDEX ix_deliveries_ended_at ON deliveries (ended_at);
CREATE INDEX ix_sources_next_at ON sources (next_at);
CREATE INDEX ix_items_source_guid ON items (source, guid);
CREATE INDEX ix_items_project_at ON items (project, at);
CREATE INDEX ix_items_source_created_at ON items (source, created_at);
CREATE INDEX ix_waits_chat_message ON waits (chat, message);
CREATE INDEX workflow_status_created_at_index ON workflow_status (created_at);
CREATE INDEX idx_workflow_topic ON notifications (destination_uuid, topic);
CREATE INDEX "idx_workflow_status_delayed" ON "workflow_status" ("delay_until_epoch_ms") WHERE status = 'DELAYED';
CREATE INDEX "idx_workflow_status_forked_from" ON "workflow_status" ("forked_from") WHERE "forked_from" IS NOT NULL;
CREATE INDEX "idx_workflow_status_parent_workflow_id" ON "workflow_status" ("parent_workflow_id") WHERE "parent_workflow_id" IS NOT NULL;
CREATE UNIQUE INDEX "uq_workflow_status_dedup_id" ON "workflow_status" ("queue_name", "deduplication_id") WHERE "deduplication_id" IS NOT NULL;
CREATE INDEX "idx_workflow_status_pending" ON "workflow_status" ("created_at") WHERE "status" = 'PENDING';
CREATE INDEX "idx_workflow_status_failed" ON "workflow_status" ("status", "created_at") WHERE "status" IN ('ERROR', 'CANCELLED', 'MAX_RECOVERY_ATTEMPTS_EXCEEDED');
CREATE INDEX "idx_workflow_status_rate_limited" ON "workflow_status" ("queue_name", "started_at_epoch_ms") WHERE "rate_limited" = TRUE;
CREATE INDEX "idx_workflow_status_completed_at" ON "workflow_status" ("completed_at") WHERE "completed_at" IS NOT NULL;
CREATE INDEX "idx_workflow_status_started_at" ON "workflow_status" ("started_at_epoch_ms") WHERE "started_at_epoch_ms" IS NOT NULL;
CREATE INDEX "idx_workflow_status_schedule_name" ON "workflow_status" ("schedule_name") WHERE "schedule_name" IS NOT NULL;
CREATE UNIQUE INDEX "uq_application_versions_owner_version"
    ON application_versions ("application_name", "version_name")
    WHERE "application_name" IS NOT NULL;
CREATE UNIQUE INDEX "uq_application_versions_unclaimed_version"
    ON application_versions ("version_name")
    WHERE "application_name" IS NULL;
CREATE INDEX idx_workflow_input_retention
    ON workflow_input (retention_timestamp);
CREATE INDEX idx_workflow_output_retention
    ON workflow_output (retention_timestamp);
CREATE INDEX idx_operation_outputs_retention
    ON operation_outputs (retention_timestamp);
CREATE INDEX "idx_workflow_status_in_flight_v2" ON "workflow_status" ("queue_name", "status", "priority", "created_at", "application_name") WHERE "status" IN ('ENQUEUED', 'PENDING');
CREATE INDEX "idx_workflow_status_partition_dequeue_v3" ON "workflow_status" ("queue_name", "status", "queue_partition_key", "priority", "created_at", "workflow_uuid", "application_name") WHERE "status" IN ('ENQUEUED', 'PENDING') AND "queue_partition_key" IS NOT NULL;
CREATE INDEX "idx_operation_outputs_completed_at_function_name_v2" ON "operation_outputs" ("completed_at_epoch_ms", "function_name", "application_name");
CREATE INDEX "idx_application_versions_timestamp" ON "application_versions" ("version_timestamp" DESC);
CREATE INDEX "idx_application_versions_owner_timestamp" ON "application_versions" ("application_name", "version_timestamp" DESC);
CREATE INDEX "idx_workflow_status_suspended" ON "workflow_status" ("delay_until_epoch_ms") WHERE "status" = 'SUSPENDED';
CREATE INDEX "idx_workflow_status_deadline_v2" ON "workflow_status" ("workflow_deadline_epoch_ms") WHERE "status" IN ('ENQUEUED', 'PENDING', 'DELAYED', 'SUSPENDED') AND "workflow_deadline_epoch_ms" IS NOT NULL;
CREATE INDEX "idx_external_objects_store_created_at" ON "external_objects" ("store_id", "created_at");
CREATE INDEX "idx_workflow_status_archive_pending" ON "workflow_status" ("application_name", "completed_at", "workflow_uuid") WHERE "archive_pending" IS TRUE;
CREATE INDEX "idx_workflow_status_object" ON "workflow_status" ("object_name", "created_at", "application_name") WHERE "object_name" IS NOT NULL;
CREATE INDEX "idx_workflow_status_object_id" ON "workflow_status" ("object_id", "created_at", "application_name") WHERE "object_id" IS NOT NULL;
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('passages',2);
COMMIT;
