// A browser keeps a page whole for its Back button, which the next person at that browser can press.
addEventListener("pagehide", () => {
  for (const field of document.querySelectorAll("input[type=password]")) field.value = "";
  for (const button of document.querySelectorAll("button")) button.disabled = false;
});

// Dex's own form, which a cluster has, names the platform only in its title.
const heading = document.querySelector(".theme-heading");
if (heading && document.querySelector("input[type=password]")) heading.textContent = "Sign in to " + document.title;
