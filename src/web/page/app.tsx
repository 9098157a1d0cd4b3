import { KeyIcon, PlugIcon, QuestionIcon } from '@primer/octicons-react';
import { lazy, Suspense, useEffect, useRef } from 'react';
import { Route, Switch, useLocation } from 'wouter';
import { useStanding } from './data/hosts.js';
import { InboxScreen } from './inbox/screen.js';
import { OverviewScreen } from './overview/screen.js';
import { ActionProvider } from './parts/action-dialog.js';
import { FaultBoundary } from './parts/fault-boundary.js';
import { AddressedHost } from './parts/hosts.js';
import { Screen } from './parts/layout.js';
import { Empty, Loading, Notice } from './parts/messages.js';
import { Sidebar } from './parts/sidebar.js';
import { EntryScreen } from './queue/entry.js';
import { QueueScreen } from './queue/screen.js';
import { RunsScreen } from './run/list.js';
import { RunScreen } from './run/screen.js';
import { SchedulesScreen } from './schedules/list.js';
import { ScheduleScreen } from './schedules/screen.js';

const GraphScreen = lazy(() => import('./graph/screen.js'));

export function App() {
  const { state, hosts } = useStanding();
  const main = useRef<HTMLElement>(null);
  const screen = useLocation()[0].split('/', 3).join('/');
  const shown = useRef(screen);
  useEffect(() => {
    if (shown.current !== screen) {
      shown.current = screen;
      main.current?.focus({ preventScroll: true });
      scrollTo(0, 0);
    }
  }, [screen]);

  if (state === 'refused') {
    return (
      <main className="alone">
        <Screen title="This page needs its key">
          <Empty icon={KeyIcon} title="Each start of sal web has a new one">
            Open the address that `sal web` printed. This tab and your bookmarks then work again.
          </Empty>
        </Screen>
      </main>
    );
  }
  return (
    <ActionProvider>
      <button type="button" className="skip" onClick={() => main.current?.focus()}>
        Skip to the content
      </button>
      <Sidebar />
      <main ref={main} tabIndex={-1}>
        {state === 'lost' && (
          <Notice tone="red" icon={PlugIcon} title="sal web is not answering">
            What you see may be out of date. Runs go on. Start `sal web` again.
          </Notice>
        )}
        <FaultBoundary key={screen}>
          <Suspense fallback={<Loading />}>{hosts.length > 0 && <Screens />}</Suspense>
        </FaultBoundary>
      </main>
    </ActionProvider>
  );
}

function Screens() {
  return (
    <Switch>
      <Route path="/" component={OverviewScreen} />
      <Route path="/inbox" component={InboxScreen} />
      <Route path="/runs" component={RunsScreen} />
      <Route path="/runs/:id/:tab?">
        {({ id, tab }) => (
          <AddressedHost key={id}>
            <RunScreen id={id} tab={tab} />
          </AddressedHost>
        )}
      </Route>
      <Route path="/schedules" component={SchedulesScreen} />
      <Route path="/schedules/:id">
        {({ id }) => (
          <AddressedHost key={id}>
            <ScheduleScreen id={id} />
          </AddressedHost>
        )}
      </Route>
      <Route path="/graph">
        <AddressedHost>
          <GraphScreen />
        </AddressedHost>
      </Route>
      <Route path="/queue" component={QueueScreen} />
      <Route path="/queue/:id">
        {({ id }) => (
          <AddressedHost key={id}>
            <EntryScreen id={id} />
          </AddressedHost>
        )}
      </Route>
      <Route>
        <Screen title="Not found">
          <Empty icon={QuestionIcon} title="There is nothing at this address">
            Choose a screen from the menu.
          </Empty>
        </Screen>
      </Route>
    </Switch>
  );
}
