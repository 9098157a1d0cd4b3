import * as acp from '@agentclientprotocol/sdk';
import { messageOf } from '../base/errors.js';
import type { Attendance } from '../client/attendance.js';
import type { SessionView } from '../client/session-view.js';
import type { Approval } from '../protocol/approvals.js';
import { asPlainText, message, permissionRequest } from './updates.js';

/** Puts a session's pending approvals to the editor, each once, and withdraws those that are settled elsewhere. */
export class PermissionRequests {
  readonly #asked = new Map<string, AbortController>();
  /** Asked, and closed without a decision. They stay pending in the daemon. */
  readonly #dismissed = new Set<string>();

  constructor(
    private readonly host: Attendance,
    private readonly editor: acp.AgentContext,
    private readonly conversationId: string,
    private readonly send: (update: acp.SessionUpdate) => Promise<void>,
  ) {}

  async askAbout({ session, occurrence }: SessionView): Promise<void> {
    const mayAnswer = occurrence?.resolved_at === null && this.host.leases.standing(session.id) === 'controlling';
    const pending = mayAnswer
      ? (await this.host.client.query('approvals.list', { occurrence_id: occurrence.id })).items
      : [];
    for (const [id, question] of this.#asked) {
      if (!pending.some((approval) => approval.id === id)) {
        question.abort();
        this.#asked.delete(id);
      }
    }
    for (const approval of pending.filter(({ id }) => !this.#asked.has(id))) {
      const question = new AbortController();
      this.#asked.set(approval.id, question);
      this.#ask(approval, session.id, question.signal).catch(() => this.#dismissed.add(approval.id));
    }
  }

  /** Has the next refresh ask again about those that were dismissed. */
  reconsider(): void {
    for (const id of this.#dismissed) {
      this.#asked.delete(id);
    }
    this.#dismissed.clear();
  }

  withdrawAll(): void {
    for (const question of this.#asked.values()) {
      question.abort();
    }
  }

  async #ask(approval: Approval, session_id: string, cancellationSignal: AbortSignal): Promise<void> {
    const epoch = this.host.hello?.epoch;
    const request = permissionRequest(this.conversationId, approval);
    const { requestPermission } = acp.methods.client.session;
    const { outcome } = await this.editor.request(requestPermission, request, { cancellationSignal });
    const choice = outcome.outcome === 'selected' ? outcome.optionId : null;
    if (choice !== 'approve' && choice !== 'deny') {
      this.#dismissed.add(approval.id);
      return;
    }
    const label = `${choice === 'approve' ? 'Approve' : 'Deny'} ${approval.summary}`;
    let status: acp.ToolCallStatus = 'failed';
    try {
      const params = { approval_id: approval.id };
      await this.host.send({ label, method: `approvals.${choice}`, params, session_id }, { epoch });
      status = choice === 'approve' ? 'completed' : 'failed';
    } catch (error) {
      await this.send(message(asPlainText(`"${label}" was not confirmed: ${messageOf(error)}`)));
    }
    await this.send({ sessionUpdate: 'tool_call_update', toolCallId: approval.id, status });
  }
}
