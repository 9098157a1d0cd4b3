import { CalendarIcon, HomeIcon, InboxIcon, MoonIcon, PlayIcon, StackIcon, WorkflowIcon } from '@primer/octicons-react';
import { useQueries } from '@tanstack/react-query';
import { useEffect, useLayoutEffect, useState } from 'react';
import { Link, useLocation } from 'wouter';
import { useStanding } from '../data/hosts.js';
import { callOptions } from '../data/queries.js';

const screens = [
  ['/', 'Overview', HomeIcon],
  ['/inbox', 'Inbox', InboxIcon],
  ['/runs', 'Runs', PlayIcon],
  ['/schedules', 'Schedules', CalendarIcon],
  ['/graph', 'Graph', WorkflowIcon],
  ['/queue', 'Queue', StackIcon],
] as const;

export function Sidebar() {
  const { hosts, state: link } = useStanding();
  const section = `/${useLocation()[0].split('/')[1]}`;
  const overviews = useQueries({ queries: hosts.map((host) => callOptions(host, 'daemon.overview', {})) });
  const attention = overviews.reduce((sum, { data, isEnabled }) => sum + ((isEnabled && data?.attention) || 0), 0);
  useSearchKey();
  return (
    <header className="sidebar">
      <Link href="/" className="brand">
        <img src="/icon.svg" alt="" width="26" height="26" /> sal
      </Link>
      <nav aria-label="Screens">
        {screens.map(([path, name, Icon]) => (
          <Link key={path} href={path} aria-current={path === section ? 'page' : undefined}>
            <Icon /> {name}
            {path === '/inbox' && attention > 0 && <span className="count">{attention}</span>}
          </Link>
        ))}
      </nav>
      <ul className="hosts" aria-label="Hosts">
        {hosts.map(({ id, name, state }, index) => {
          const isUnready = state === 'up' && overviews[index]?.data?.daemon.ready === false;
          const word = link !== 'open' ? 'unknown' : isUnready ? 'not ready' : state;
          return (
            <li key={id} data-tone={word === 'up' ? 'green' : word === 'down' || isUnready ? 'red' : 'dim'}>
              <i className="dot" /> <span className="clip">{name}</span> <small>{word}</small>
            </li>
          );
        })}
      </ul>
      <ThemeChoice />
    </header>
  );
}

function ThemeChoice() {
  const [theme, setTheme] = useState(() => localStorage.getItem('theme') ?? 'light dark');
  useLayoutEffect(() => {
    document.documentElement.style.colorScheme = theme;
    localStorage.setItem('theme', theme);
  }, [theme]);
  return (
    <label className="theme">
      <MoonIcon />
      <select aria-label="Theme" value={theme} onChange={({ target }) => setTheme(target.value)}>
        <option value="light dark">System</option>
        <option value="light">Light</option>
        <option value="dark">Dark</option>
      </select>
    </label>
  );
}

/** `/` goes to the screen's search field. */
function useSearchKey(): void {
  useEffect(() => {
    const onKey = (event: KeyboardEvent) => {
      const field = document.querySelector<HTMLElement>('input[type=search]');
      if (event.key === '/' && field && !(event.target as Element).matches('input, textarea, select')) {
        event.preventDefault();
        field.focus();
      }
    };
    addEventListener('keydown', onKey);
    return () => removeEventListener('keydown', onKey);
  }, []);
}
