"""The publications that components come from, and fuzzysel's deviations from them."""

from typing import Literal, NamedTuple


class Citation(NamedTuple):
    """A publication. `authors` has the form `Family, G.; Family, G.`. For a book, `venue` is the publisher."""

    authors: str
    year: int
    title: str
    venue: str
    volume: str = ""
    pages: str = ""
    entry_type: Literal["article", "inproceedings", "book"] = "article"

    @property
    def short_reference(self) -> str:
        """The in-text form: `Peng et al., 2005`."""
        family_names = [author.partition(",")[0] for author in self.authors.split("; ")]
        if len(family_names) > 2:
            return f"{family_names[0]} et al., {self.year}"
        return f"{' and '.join(family_names)}, {self.year}"

    @property
    def full_reference(self) -> str:
        """The form in a reference list."""
        venue_and_volume = f"{self.venue} {self.volume}".strip()
        publication = ", ".join(filter(None, [venue_and_volume, self.pages]))
        return f"{self.authors} ({self.year}). {self.title}. {publication}."


class Deviation(NamedTuple):
    """A difference between a component and its publication, which reports state beside the citation.

    Attributes
    ----------
    text : str
    unless_param : tuple of (str, str)
        A parameter's name, and the value with which the component does follow the publication.
    citation_key : str
        The key in `CITATIONS` of a further publication, which is cited after `text`.
    """

    text: str
    unless_param: tuple[str, str] = ("", "")
    citation_key: str = ""


_NOT_REPRODUCED = Deviation("fuzzysel ran its own reading, which does not reproduce the values in Salem et al. (2020)")  # fmt: skip

# The components whose cited publication describes or implements them, but did not introduce them.
SECONDARY_SOURCE_COMPONENTS = frozenset(
    {
        "class-separability",
        "entropy",
        "representation-entropy",
        "chi-square",
        "correlation",
        "symmetrical-uncertainty",
    }
)

# fmt: off
DEVIATIONS = {
    "fnce": Deviation("reading = radius is fuzzysel's repair of the published equations, and not the authors' method", ("reading", "printed")),
    "ffs-rrd": _NOT_REPRODUCED,
    "wrfs": _NOT_REPRODUCED,
    "migm": _NOT_REPRODUCED,
    "fnrs": Deviation("fuzzysel follows the source in outline only"),
    "gbnrs": Deviation("fuzzysel ran its own deterministic reading, which was not checked against the paper's full text, and ordered the reduct by significance"),
    "frfs": Deviation("several neighbours were averaged by ordered weights", ("neighbours", "1"), "cornelis2010"),
}

CITATIONS = {
    "battiti1994": Citation("Battiti, R.", 1994, "Using mutual information for selecting features in supervised neural net learning", "IEEE Transactions on Neural Networks", "5", "537–550"),
    "bennasar2015": Citation("Bennasar, M.; Hicks, Y.; Setchi, R.", 2015, "Feature selection using joint mutual information maximisation", "Expert Systems with Applications", "42", "8520–8532"),
    "breiman1984": Citation("Breiman, L.; Friedman, J. H.; Olshen, R. A.; Stone, C. J.", 1984, "Classification and Regression Trees", "Wadsworth", entry_type="book"),
    "breiman2001": Citation("Breiman, L.", 2001, "Random forests", "Machine Learning", "45", "5–32"),
    "chouchoulas2001": Citation("Chouchoulas, A.; Shen, Q.", 2001, "Rough set-aided keyword reduction for text categorization", "Applied Artificial Intelligence", "15", "843–873"),
    "cornelis2010": Citation("Cornelis, C.; Verbiest, N.; Jensen, R.", 2010, "Ordered weighted average based fuzzy rough sets", "Rough Set and Knowledge Technology", "", "78–85", "inproceedings"),
    "demsar2006": Citation("Demšar, J.", 2006, "Statistical comparisons of classifiers over multiple data sets", "Journal of Machine Learning Research", "7", "1–30"),
    "fisher1925": Citation("Fisher, R. A.", 1925, "Statistical Methods for Research Workers", "Oliver and Boyd", entry_type="book"),
    "fleuret2004": Citation("Fleuret, F.", 2004, "Fast binary feature selection with conditional mutual information", "Journal of Machine Learning Research", "5", "1531–1555"),
    "friedman2010": Citation("Friedman, J.; Hastie, T.; Tibshirani, R.", 2010, "Regularization paths for generalized linear models via coordinate descent", "Journal of Statistical Software", "33", "1–22"),
    "hall1999": Citation("Hall, M. A.", 1999, "Correlation-based Feature Selection for Machine Learning", "PhD thesis, University of Waikato", entry_type="book"),
    "hall2009": Citation("Hall, M.; Frank, E.; Holmes, G.; Pfahringer, B.; Reutemann, P.; Witten, I. H.", 2009, "The WEKA data mining software: an update", "SIGKDD Explorations", "11", "10–18"),
    "holm1979": Citation("Holm, S.", 1979, "A simple sequentially rejective multiple test procedure", "Scandinavian Journal of Statistics", "6", "65–70"),
    "hu2006": Citation("Hu, Q.; Yu, D.; Xie, Z.", 2006, "Information-preserving hybrid data reduction based on fuzzy-rough techniques", "Pattern Recognition Letters", "27", "414–423"),
    "hu2008": Citation("Hu, Q.; Yu, D.; Liu, J.; Wu, C.", 2008, "Neighborhood rough set based heterogeneous feature subset selection", "Information Sciences", "178", "3577–3594"),
    "jensen2004": Citation("Jensen, R.; Shen, Q.", 2004, "Semantics-preserving dimensionality reduction: rough and fuzzy-rough-based approaches", "IEEE Transactions on Knowledge and Data Engineering", "16", "1457–1471"),
    "jensen2009": Citation("Jensen, R.; Shen, Q.", 2009, "New approaches to fuzzy-rough feature selection", "IEEE Transactions on Fuzzy Systems", "17", "824–838"),
    "kononenko1994": Citation("Kononenko, I.", 1994, "Estimating attributes: analysis and extensions of RELIEF", "European Conference on Machine Learning", "", "171–182", "inproceedings"),
    "kuncheva2007": Citation("Kuncheva, L. I.", 2007, "A stability index for feature selection", "IASTED International Conference on Artificial Intelligence and Applications", "", "390–395", "inproceedings"),
    "kwak2002": Citation("Kwak, N.; Choi, C.-H.", 2002, "Input feature selection for classification problems", "IEEE Transactions on Neural Networks", "13", "143–159"),
    "lewis1992": Citation("Lewis, D. D.", 1992, "Feature selection and feature extraction for text categorization", "Workshop on Speech and Natural Language", "", "212–217", "inproceedings"),
    "lin2006": Citation("Lin, D.; Tang, X.", 2006, "Conditional infomax learning: an integrated framework for feature extraction and fusion", "European Conference on Computer Vision", "", "68–82", "inproceedings"),
    "luukka2001": Citation("Luukka, P.; Saastamoinen, K.; Könönen, V.", 2001, "A classifier based on the maximal fuzzy similarity in the generalized Łukasiewicz-structure", "IEEE International Conference on Fuzzy Systems", "", "195–198", "inproceedings"),
    "luukka2011": Citation("Luukka, P.", 2011, "Feature selection using fuzzy entropy measures with similarity classifier", "Expert Systems with Applications", "38", "4600–4607"),
    "maji2010": Citation("Maji, P.; Pal, S. K.", 2010, "Feature selection using f-information measures in fuzzy approximation spaces", "IEEE Transactions on Knowledge and Data Engineering", "22", "854–867"),
    "nadeau2003": Citation("Nadeau, C.; Bengio, Y.", 2003, "Inference for the generalization error", "Machine Learning", "52", "239–281"),
    "nogueira2018": Citation("Nogueira, S.; Sechidis, K.; Brown, G.", 2018, "On the stability of feature selection algorithms", "Journal of Machine Learning Research", "18", "1–54"),
    "peng2005": Citation("Peng, H.; Long, F.; Ding, C.", 2005, "Feature selection based on mutual information: criteria of max-dependency, max-relevance, and min-redundancy", "IEEE Transactions on Pattern Analysis and Machine Intelligence", "27", "1226–1238"),
    "quinlan1986": Citation("Quinlan, J. R.", 1986, "Induction of decision trees", "Machine Learning", "1", "81–106"),
    "quinlan1993": Citation("Quinlan, J. R.", 1993, "C4.5: Programs for Machine Learning", "Morgan Kaufmann", entry_type="book"),
    "salem2020": Citation("Salem, O. A. M.; Liu, F.; Chen, Y.-P. P.; Chen, X.", 2020, "Ensemble fuzzy feature selection based on relevancy, redundancy, and dependency criteria", "Entropy", "22", "757"),
    "sechidis2019": Citation("Sechidis, K.; Azzimonti, L.; Pocock, A.; Corani, G.; Weatherall, J.; Brown, G.", 2019, "Efficient feature selection using shrinkage estimators", "Machine Learning", "108", "1261–1286"),
    "shen2018": Citation("Shen, Z.; Chen, X.; Garibaldi, J. M.", 2018, "Performance optimization of a fuzzy entropy based feature selection and classification framework", "IEEE International Conference on Systems, Man, and Cybernetics", entry_type="inproceedings"),
    "urbanowicz2018": Citation("Urbanowicz, R. J.; Olson, R. S.; Schmitt, P.; Meeker, M.; Moore, J. H.", 2018, "Benchmarking relief-based feature selection methods for bioinformatics data mining", "Journal of Biomedical Informatics", "85", "168–188"),
    "wang2016": Citation("Wang, C.; Shao, M.; He, Q.; Qian, Y.; Qi, Y.", 2016, "Feature subset selection based on fuzzy neighborhood rough sets", "Knowledge-Based Systems", "111", "173–179"),
    "wang2017": Citation("Wang, J.; Wei, J.-M.; Yang, Z.; Wang, S.-Q.", 2017, "Feature selection by maximizing independent classification information", "IEEE Transactions on Knowledge and Data Engineering", "29", "828–841"),
    "wang2018": Citation("Wang, C.; Hu, Q.; Wang, X.; Chen, D.; Qian, Y.; Dong, Z.", 2018, "Feature selection based on neighborhood discrimination index", "IEEE Transactions on Neural Networks and Learning Systems", "29", "2986–2999"),
    "wang2019": Citation("Wang, X.; Guo, B.; Shen, Y.; Zhou, C.; Duan, X.", 2019, "Input feature selection method based on feature set equivalence and mutual information gain maximization", "IEEE Access", "7", "151525–151538"),
    "whitney1971": Citation("Whitney, A. W.", 1971, "A direct method of nonparametric measurement selection", "IEEE Transactions on Computers", "C-20", "1100–1103"),
    "xia2022": Citation("Xia, S.; Zhang, H.; Li, W.; Wang, G.; Giem, E.; Chen, Z.", 2022, "GBNRS: a novel rough set algorithm for fast adaptive attribute reduction in classification", "IEEE Transactions on Knowledge and Data Engineering", "34", "1231–1242"),
    "xu2019": Citation("Xu, J.; Wang, Y.; Mu, H.; Huang, F.", 2019, "Feature genes selection based on fuzzy neighborhood conditional entropy", "Journal of Intelligent & Fuzzy Systems", "36", "117–126"),
    "yang1999": Citation("Yang, H. H.; Moody, J.", 1999, "Data visualization and feature selection: new algorithms for nongaussian data", "Advances in Neural Information Processing Systems 12", entry_type="inproceedings"),
    "yu2003": Citation("Yu, L.; Liu, H.", 2003, "Feature selection for high-dimensional data: a fast correlation-based filter solution", "Proceedings of the 20th International Conference on Machine Learning", pages="856–863", entry_type="inproceedings"),
    "zhang2018": Citation("Zhang, P.; Gao, W.; Liu, G.", 2018, "Feature selection considering weighted relevancy", "Applied Intelligence", "48", "4615–4625"),
}
# fmt: on
