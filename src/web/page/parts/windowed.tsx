import type { Virtualizer } from '@tanstack/react-virtual';
import type { ComponentProps, ReactNode } from 'react';

interface WindowedProps extends Omit<ComponentProps<'section'>, 'children'> {
  rows: Virtualizer<HTMLElement, Element>;
  children(index: number): ReactNode;
}

/** A long list, of which only what is in sight is drawn. */
export function Windowed({ rows, children, ...frame }: WindowedProps) {
  const items = rows.getVirtualItems();
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: a keyboard must be able to scroll it
    <section tabIndex={0} {...frame} className={`windowed ${frame.className}`}>
      <div style={{ height: rows.getTotalSize() }}>
        <div style={{ transform: `translateY(${items[0]?.start ?? 0}px)` }}>
          {items.map(({ key, index }) => (
            <div key={key} data-index={index} ref={rows.measureElement}>
              {children(index)}
            </div>
          ))}
        </div>
      </div>
    </section>
  );
}
