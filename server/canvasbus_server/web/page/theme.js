/** Light or dark: the visitor's choice if they made one, and otherwise the system's. */

import { stored } from "./storage.js";

const choice = stored("localStorage", "theme");
const system = matchMedia("(prefers-color-scheme: dark)");

export const theme = {
  isDark: false,
  onChange: () => {},
  toggle() {
    const wantsDark = !theme.isDark;
    choice.set(wantsDark === system.matches ? undefined : wantsDark ? "dark" : "light");
    apply();
  },
};

function apply() {
  theme.isDark = choice.get() ? choice.get() === "dark" : system.matches;
  document.documentElement.dataset.theme = theme.isDark ? "dark" : "light";
  theme.onChange();
}

system.addEventListener("change", apply);
apply();
