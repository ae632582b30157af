// What the server sends, and what a view is. Only the type checker reads this file.

interface View {
  element: HTMLElement;
  /** Fetches what the view shows, and redraws what has changed. */
  refresh(): Promise<void>;
}

interface Cost {
  cost_usd: number | null;
  cost_is_lower_bound?: boolean;
}

interface Row extends Cost {
  id: string;
  project: string;
  subject: string;
  doer: string;
  status: string;
  verdict: string | null;
  grade: string | null;
  applied: boolean;
  model: string | null;
  progress: string;
  question: string | null;
  error: string | null;
  created_at: number;
}

interface Listing {
  project: string;
  waiting: Row[];
  review: Row[];
  running: Row[];
  others: Row[];
  has_more: boolean;
}

interface Job extends Row {
  details: Details;
}

type ActionName =
  | "answer"
  | "tell"
  | "apply"
  | "undo"
  | "branch"
  | "verify"
  | "follow_up"
  | "resume"
  | "set_aside"
  | "cancel";

interface Work {
  files: FileTotal[];
  marks: Mark[];
  evidence: Evidence | null;
}

interface Details extends Work {
  task: string;
  account: string | null;
  warnings: string[];
  verify: { command: string | null; exit_code: number | null; tail: string } | null;
  partly_applied: boolean;
  applied_files: string[];
  attempts: Attempt[];
  actions: ActionName[];
  continues: string | null;
  verifies: string | null;
  follow_ups: string[];
  tokens: number;
}

interface Attempt extends Work, Cost {
  attempt: number;
  model: string;
  status: string;
  verdict: string | null;
  grade: string | null;
  error: string | null;
  changed_lines: number;
  kept: boolean;
}

interface FileTotal {
  path: string;
  added: number;
  removed: number;
}

interface Mark {
  path: string;
  lines: [number, number] | null;
  kind: string;
  text: string;
  doubt: number | null;
}

interface TestList {
  count: number;
  first: string[];
}

interface Evidence {
  grade: string;
  fixed: TestList;
  broken: TestList;
  still_failing: TestList;
  mutants: { caught: number; tried: number };
  independent: { passed: number; ran: number };
  review: string;
  doubts: { code: string; at: string | null; text: string; detail: string }[];
  unconfirmed: string | null;
  notes: string[];
}

interface Entry {
  label: string;
  detail: string;
}

interface ActionReply {
  job_id?: string;
  files?: string[];
  more_files?: number;
  verified?: boolean;
  warnings?: string[];
  branch?: string;
  commit?: string;
}

interface Spent extends Cost {
  day: string;
  model: string;
  calls: number;
  prompt_tokens: number;
  completion_tokens: number;
}

interface Spending {
  days: string[];
  spent: Spent[];
}

type Child = Node | string | null | undefined | false;
type Attributes = Record<string, string | number | boolean | undefined | ((event: Event) => void)>;
