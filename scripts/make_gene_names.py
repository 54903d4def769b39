"""Rebuild the bundled table of human and mouse genes.

    apt-get install r-bioc-org.hs.eg.db
    micromamba create -p /tmp/babelgene -c conda-forge --no-deps r-babelgene=22.9
    python scripts/make_gene_names.py /tmp/babelgene/lib/R/library/babelgene

NOTICE.md, beside the data folder, gives the sources and their terms. docs/gene-names.md states the
rules, and factorome/nomenclature/table.py reads the file.
"""

import json
import lzma
import sys

import pandas as pd
from make_datasets import DATA, r_table

LEAST_SUPPORT = 3  # of the twelve databases that HCOP asks; babelgene's own default
SYMBOL = r"[A-Z][A-Z0-9-]{2,}|C[0-9XY]+orf\d+"  # which leaves out nicknames, such as p53


def org_db(query: str) -> pd.DataFrame:
    """The answer of org.Hs.eg.db to some SQL."""
    return r_table(f'DBI::dbGetQuery(org.Hs.eg.db::org.Hs.eg_dbconn(), "{query}")')


def mouse_orthologs(package: str) -> pd.DataFrame:
    """HCOP's human and mouse pairs, from the internal data of an installed babelgene."""
    code = (
        f"lazyLoad({json.dumps(package + '/R/sysdata')}); subset(orthologs_df, taxon_id == 10090)"
    )
    pairs = r_table(code).replace("NA", None).dropna(subset=["symbol", "entrez"])
    return pairs.astype({"entrez": int, "human_entrez": "Int64"})


def listed(names: pd.DataFrame, column: str) -> pd.Series:
    """Each gene's distinct values, in order, as one text."""
    return names.drop_duplicates(["entrez", column]).groupby("entrez")[column].agg(" ".join)


def ensembl_numbers(links: pd.DataFrame) -> pd.Series:
    """Each gene's IDs without their prefix, best first. An ID goes to its best-linked genes."""
    links = links[links["rank"] == links.groupby("ensembl")["rank"].transform("min")]
    links = links.sort_values(["rank", "ensembl"])
    return listed(links.assign(ensembl=links["ensembl"].str[-11:].str.lstrip("0")), "ensembl")


def human_genes(pairs: pd.DataFrame) -> pd.DataFrame:
    """The genes that code for a protein or have an Ensembl ID, by Entrez ID."""
    every = org_db(
        "SELECT gene_id AS entrez, symbol, gene_type FROM genes "
        "JOIN gene_info USING (_id) JOIN genetype USING (_id)"
    ).set_index("entrez")
    links = [
        org_db(f"SELECT gene_id AS entrez, ensembl_id AS ensembl FROM genes JOIN {t} USING (_id)")
        for t in ("ncbi2ensembl", "ensembl2ncbi")
    ]
    hcop = pairs[["human_entrez", "human_ensembl"]].dropna().set_axis(links[0].columns, axis=1)
    links = pd.concat([links[0], hcop, links[1]], keys=range(3), names=["source", None])
    links = links.reset_index("source").query("entrez in @every.index")
    unnamed = every["symbol"].str.fullmatch(r"LOC\d+")
    coding = every["gene_type"] == "protein-coding"
    # An ID often spans a gene and its antisense or read-through. Weightiest first:
    faults = [
        unnamed[links["entrez"]].to_numpy(),
        links["source"].to_numpy(),
        ~coding[links["entrez"]].to_numpy(),
        ~pd.MultiIndex.from_frame(links[hcop.columns]).isin(pd.MultiIndex.from_frame(hcop)),
    ]
    rank = links.groupby(faults).ngroup().to_numpy()
    genes = every.assign(ensembl=ensembl_numbers(links.assign(rank=rank)))

    aliases = org_db("SELECT gene_id AS entrez, alias_symbol FROM genes JOIN alias USING (_id)")
    alias = aliases["alias_symbol"]
    own = alias.str.fullmatch(SYMBOL) & ~alias.duplicated(keep=False) & ~alias.isin(every["symbol"])
    own &= coding[aliases["entrez"]].to_numpy()
    genes["aliases"] = listed(aliases[own].sort_values("alias_symbol"), "alias_symbol")
    return genes[genes["ensembl"].notna() | (coding & ~unnamed)].sort_values("symbol")


def mouse_genes(pairs: pd.DataFrame) -> pd.DataFrame:
    """The genes that HCOP lists, by Entrez ID. Each takes its best-supported names."""
    pairs = pairs.sort_values("support_n", ascending=False, kind="stable")
    genes = pairs.drop_duplicates("entrez").set_index("entrez")[["symbol"]]
    links = pairs.dropna(subset="ensembl").assign(rank=-pairs["support_n"])
    return genes.assign(ensembl=ensembl_numbers(links)).sort_values("symbol", key=_capitals)


def _capitals(symbols: pd.Series) -> pd.Series:
    return symbols.str.upper()


def orthologs(pairs: pd.DataFrame, human: pd.DataFrame, mouse: pd.DataFrame) -> pd.DataFrame:
    """Pairs of Entrez IDs, ``human`` and ``mouse``, and whether each is ``chosen``."""
    pairs = pairs.rename(columns={"human_entrez": "human", "entrez": "mouse"})
    pairs = pairs[pairs["human"].isin(human.index)]
    pairs = pairs.groupby(["human", "mouse"], as_index=False)["support_n"].max()
    symbols = [
        _capitals(genes["symbol"]).rename_axis(side).reset_index()
        for side, genes in (("human", human), ("mouse", mouse))
    ]
    namesakes = symbols[0].merge(symbols[1]).drop_duplicates("symbol", keep=False)
    pairs = pairs.merge(namesakes, how="outer").fillna({"support_n": 0})
    support, alike = pairs["support_n"], pairs["symbol"].notna()
    best = support >= LEAST_SUPPORT
    for side in ("human", "mouse"):
        top = support == support.groupby(pairs[side]).transform("max")
        best &= top & (top.groupby(pairs[side]).transform("sum") == 1)
    elsewhere = pairs["human"].isin(pairs["human"][best]) | pairs["mouse"].isin(
        pairs["mouse"][best]
    )
    alike &= (support > 0) | ~elsewhere
    taken = pairs["human"].isin(pairs["human"][alike]) | pairs["mouse"].isin(pairs["mouse"][alike])
    pairs["chosen"] = alike | (best & ~taken)
    return pairs[pairs["chosen"] | (support >= LEAST_SUPPORT)]


def main(package: str) -> None:
    """Write the table a column at a time, which compresses best."""
    pairs = mouse_orthologs(package)
    human, mouse = human_genes(pairs), mouse_genes(pairs)
    links = orthologs(pairs, human, mouse)
    links = links.assign(
        human=human.index.get_indexer(links["human"]), mouse=mouse.index.get_indexer(links["mouse"])
    ).sort_values(["mouse", "human"])
    stored = {
        "human": columns_of(human[["symbol", "ensembl", "aliases"]]),
        "mouse": columns_of(mouse),
        "orthologs": {
            "human_steps": steps(links["human"]),
            "mouse_steps": steps(links["mouse"]),
            "chosen": links["chosen"].astype(int).tolist(),
        },
    }
    text = json.dumps(stored, separators=(",", ":"))
    (DATA / "genes.json.xz").write_bytes(
        lzma.compress(text.encode(), preset=9 | lzma.PRESET_EXTREME)
    )


def columns_of(genes: pd.DataFrame) -> dict[str, list]:
    """The columns as lists, with the Entrez IDs among them."""
    return genes.fillna("").reset_index().to_dict("list")


def steps(rows: pd.Series) -> list[int]:
    """The differences that add up to these row numbers."""
    return (rows - rows.shift(fill_value=0)).tolist()


if __name__ == "__main__":
    main(sys.argv[1])
