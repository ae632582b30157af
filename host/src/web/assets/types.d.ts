// The page's own types. Only the type checker reads this file.

interface View {
  element: HTMLElement;
  /** Fetches what the view shows, and redraws what has changed. */
  refresh(): Promise<void>;
}

/** Only the actions on files answer with all of this. */
type ActionReply = Partial<ApplyReply & Branch>;

type Child = Node | string | null | undefined | false;
type Attributes = Record<string, string | number | boolean | undefined | ((event: Event) => void)>;
