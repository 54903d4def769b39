"""The command that translates names, and a run on real Ensembl IDs."""

import pandas as pd
import pytest


def test_names_come_from_arguments_and_files(shell, tmp_path):
    (tmp_path / "genes.txt").write_text("Car2\r\n\r\nENSMUSG00000029580.15\r\n")
    table = shell(f"translate Trp53 {tmp_path}/genes.txt --organism human --to entrez").table()
    assert table["translation"].tolist() == [7157, 760, 60]


def test_a_table_or_an_absent_file_is_not_taken_for_genes(shell, tmp_path):
    (tmp_path / "counts.csv").write_text("gene,a\nTP53,1\n")
    assert "one gene on each line" in shell(f"translate {tmp_path}/counts.csv", status=1).err
    assert "no file absent.txt" in shell("translate absent.txt", status=1).err


def test_human_and_mouse_files_are_joined_without_a_table(shell, tmp_path):
    (tmp_path / "human.csv").write_text("gene,h1,h2\nTP53,1,2\nCA2,3,4\nACTB,5,6\n")
    (tmp_path / "mouse.csv").write_text("gene,m1,m2\nActb,7,8\nTrp53,9,10\nCar2,11,12\n")
    shell("join-orthologs human.csv mouse.csv --out joined.csv")
    assert pd.read_csv("joined.csv", index_col=0).loc["TP53"].tolist() == [1, 2, 9, 10]


@pytest.mark.slow
def test_sorted_blood_gets_symbols_and_labels(shell, shared_data, tmp_path):
    counts = shared_data / "sorted_blood/counts.csv.gz"
    done = shell(f"run {counts} --method pca --rank 3 --gene-sets blood --out {tmp_path}/out")
    assert done.err.count("Translated the names of 2,") == 1
    assert "top genes" in done.out
    best = pd.read_csv(tmp_path / "out/enrichment.csv").groupby("factor").head(5)
    assert best["gene_set"].str.contains("monocytes|neutrophils|T cells|B cells").any()
    assert best["genes"].str.startswith("ENSG").all()
    assert '"ENSG00000229807"' in (page := (tmp_path / "out/report.html").read_text())
    assert '"XIST"' in page
