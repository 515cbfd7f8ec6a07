for (const box of document.querySelectorAll(".mistakes")) {
  const rows = [...box.querySelectorAll("article")];
  const plain = (text) => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();
  const value = (name) => box.querySelector(`[name=${name}]`).value;
  const passes = (row) => {
    const kinds = value("kind") ? [value("kind")] : ["missed", "wrong"];
    const labels = kinds.flatMap((kind) => JSON.parse(row.dataset[kind]));
    return (
      ["component", "side"].every((name) => [row.dataset[name], ""].includes(value(name))) &&
      (value("label") ? labels.includes(value("label")) : labels.length > 0) &&
      plain(row.textContent).includes(plain(value("words")))
    );
  };
  box.addEventListener("input", () => {
    for (const row of rows) row.hidden = !passes(row);
    box.querySelector("output").value = rows.filter((row) => !row.hidden).length;
  });
}
