import {
  AlertIcon,
  CheckCircleIcon,
  CircleIcon,
  ClockIcon,
  DotFillIcon,
  type Icon,
  SkipIcon,
  SyncIcon,
  XCircleIcon,
} from '@primer/octicons-react';
import { printable } from '../../../base/printable.js';
import { type Colour, stateCell } from '../../../display/format.js';

type Standing = Parameters<typeof stateCell>[0];

const icons: Record<string, Icon> = {
  succeeded: CheckCircleIcon,
  succeeded_with_exception: CheckCircleIcon,
  completed: CheckCircleIcon,
  active: DotFillIcon,
  running: SyncIcon,
  waiting: ClockIcon,
  blocked: AlertIcon,
  interrupted: AlertIcon,
  failed: XCircleIcon,
  skipped: SkipIcon,
  cancelled: SkipIcon,
};

export function toneOf(standing: Standing): Colour {
  return stateCell(standing).colour ?? 'dim';
}

export function stateText(standing: Standing): string {
  return printable(stateCell(standing).text.replace(/(?<!occ)_/g, ' '));
}

export function StateIcon({ of }: { of: Standing }) {
  const Mark = icons[of.state] ?? CircleIcon;
  return (
    <span className="state-icon" data-tone={toneOf(of)} data-state={of.state}>
      <Mark aria-label={stateText(of)} />
    </span>
  );
}

export function State({ of }: { of: Standing }) {
  const Mark = icons[of.state] ?? CircleIcon;
  return (
    <span className="state" data-tone={toneOf(of)} data-state={of.state}>
      <Mark size={12} /> {stateText(of)}
    </span>
  );
}
