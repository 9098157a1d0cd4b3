/*
 * The settings and plans of the fixture. They name no program but the shell and its usual tools. Whatever fails or
 * waits does so only while `$HOME/hold` exists, so it passes for whoever opens the fixture.
 */

const centuryMs = 100 * 365 * 86_400_000;
const noteRun = 'echo "$SAL_OCCURRENCE_ID" >> "$HOME/ran"';
const notePublication = 'echo "$SAL_OCCURRENCE_ID" >> "$HOME/published"';
const edits = `${noteRun}; echo edited | tee a.txt`;
const fails = 'test ! -e "$HOME/hold"';
const waits = 'echo waiting; while test -e "$HOME/hold"; do sleep 0.1; done';

/** The least of ACP. In a turn it edits a file and, if the prompt says so, first asks for a permission. */
const agent = String.raw`
  reply() { printf '{"jsonrpc":"2.0","id":%s,"result":%s}\n' "$id" "$1"; }
  while read -r line; do
    id=$(printf '%s\n' "$line" | sed -n 's/.*"id":\([^,}]*\).*/\1/p')
    case $line in
      *'"initialize"'*) reply '{"protocolVersion":1}' ;;
      *'"session/new"'*) reply '{"sessionId":"only"}' ;;
      *'"session/prompt"'*)
        case $line in *'Ask first'*) if test -e "$HOME/hold"; then
          printf '%s%s%s\n' '{"jsonrpc":"2.0","id":"may","method":"session/request_permission","params":' \
            '{"sessionId":"only","toolCall":{"toolCallId":"call","kind":"execute","rawInput":{"command":"make"}},' \
            '"options":[{"optionId":"yes","name":"Yes","kind":"allow_once"}]}}'
          read -r line || exit
        fi ;; esac
        echo edited > a.txt
        reply '{"stopReason":"end_turn"}' ;;
    esac
  done`;

export const settings = {
  version: 1,
  concurrency: 3,
  retention: { maxAgeMs: centuryMs },
  agents: { shell: { command: ['/bin/sh', '-c', agent] } },
  connectors: {
    asks: { command: notePublication, approval: true, approvalTimeoutMs: centuryMs },
    breaks: { command: `${notePublication}; ${fails}` },
    slow: { command: `${notePublication}; ${waits}` },
  },
};

export const source = { 'a.txt': 'original\n', '.claude/agents/planner.md': '# Planner\n' };

const check = [{ command: 'grep -q edited a.txt' }];
const commands = (...list) => ({ steps: list.map((command) => ({ command })) });
const publishedBy = (connector) => ({ ...commands(edits), acceptance: check, connector });

export const plans = {
  succeeds: commands(edits),
  failsInStep: commands(edits, fails),
  failsInCheck: { ...commands(edits), acceptance: [{ command: fails }] },
  twoSteps: commands(edits, 'true'),
  waits: commands(edits, waits),
  outlastsCancel: commands(edits, `trap '' TERM; ${waits}`),
  needsSecret: { ...commands(`test "$TOKEN" = not-a-real-token && ${edits}`), secrets: ['TOKEN'] },
  needsReview: { agent: 'shell', steps: [{ instruction: 'Edit.' }] },
  agentAsks: { agent: 'shell', steps: [{ instruction: 'Ask first.' }], acceptance: check },
  connectorAsks: publishedBy('asks'),
  connectorBreaks: publishedBy('breaks'),
  connectorWaits: publishedBy('slow'),
};
