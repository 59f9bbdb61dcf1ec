import { Moon, Sun, SunMoon } from "lucide-preact";
import { useState } from "preact/hooks";
import { IconButton } from "../ui/Controls";

const KEY = "chronicle-theme";

const THEMES = {
  system: { icon: SunMoon, next: "light" },
  light: { icon: Sun, next: "dark" },
  dark: { icon: Moon, next: "system" },
} as const;

type Theme = keyof typeof THEMES;

function stored(): Theme {
  const theme = localStorage.getItem(KEY);
  return theme === "light" || theme === "dark" ? theme : "system";
}

export function applyTheme() {
  document.documentElement.dataset.theme = stored();
}

export function ThemeButton() {
  const [theme, setTheme] = useState(stored);
  const { icon, next } = THEMES[theme];
  function change() {
    localStorage.setItem(KEY, next);
    applyTheme();
    setTheme(next);
  }
  return <IconButton icon={icon} label={`Theme: ${theme}. Switch to ${next}`} onClick={change} />;
}
