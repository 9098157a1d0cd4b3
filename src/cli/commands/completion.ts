import { Argument, type Command } from 'commander';
import { action } from '../context.js';

/** Each script asks `sal complete` for lines of a word, a tab and a description. With none, it offers files. */
const scripts = {
  bash: `_sal() {
  local word description
  COMPREPLY=()
  while IFS=$'\\t' read -r word description; do
    COMPREPLY+=("$word")
  done < <(sal complete -- "\${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null)
}
complete -o default -F _sal sal`,

  zsh: `#compdef sal
_sal() {
  local -a candidates
  candidates=(\${(f)"$(sal complete -- "\${(@Q)words[2,CURRENT]}" 2>/dev/null)"})
  if (( $#candidates )); then
    candidates=("\${(@)candidates/$'\\t'/:}")
    _describe sal candidates
  else
    _files
  fi
}
if [[ $zsh_eval_context[-1] == loadautofunc ]]; then
  _sal "$@"
else
  compdef _sal sal
fi`,

  fish: `function __sal_complete
    set -l current (commandline -ct)
    set -l words (commandline -opc)
    set -l candidates (sal complete -- $words[2..] "$current" 2>/dev/null)
    if set -q candidates[1]
        printf '%s\\n' $candidates
    else
        __fish_complete_path "$current"
    end
end
complete -c sal -f -a '(__sal_complete)'`,
};

export function addCompletion(program: Command): void {
  program
    .command('completion')
    .description('Print a completion script for bash, zsh or fish. Load it as in `source <(sal completion zsh)`')
    .addArgument(new Argument('<shell>').choices(Object.keys(scripts)))
    .action(
      action((cli, shell: keyof typeof scripts) => {
        cli.print({ completion: { shell, script: scripts[shell] } }, ({ completion }) => completion.script);
      }),
    );

  program
    .command('complete [words...]', { hidden: true })
    .description('List what the last of these words could be, for the completion scripts')
    .action(async (words: string[]) => {
      const { printCandidates } = await import('../complete.js');
      await printCandidates(program, words);
    });
}
