"""The words by which people name ids, classes, axes, units and errors in a table."""

import re
from typing import NamedTuple


def _any(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.I)


_NUMBERED = r"(id|ids|name|names|no|nr|num|number|code|label|#)"
SAMPLE = _any(
    rf"(samples?|specimen|probe|[ée]chantillon|muestra)( {_NUMBERED})?( ?[/\\].*)?"
    r"|sample(id|name|no)"
)
NAME = _any(r"id|names?|file ?(name)?|object|(lab|object|spectrum) (id|name)")
COUNTER = _any(r"index|idx|no|nr|number|row|#|obs|unnamed 0|n°")
_CLASS = (
    r"class(es)?|groups?|labels?|category|type|batch|replicate|rep|run|cultivar|variety|site"
    r"|station|diet|treatment|target|species|origin|region|subject|patient|mixture|instrument"
    r"|cluster|block|plate|well|lot|sex|gender|condition|location|operator|reading|scan|injection"
    r"|klasse|gruppe|classe|groupe|grupo|factor|genotype|phenotype|outcome|status|code|vial"
    r"|product|panell?ist|assessor|judge|taster|consumer|session|trial|plot|participant|animal"
    r"|repetition|replication|experiment|visit|analyst"
)
CLASS = _any(rf"(\w+ )?(class|group|category|label)|(sample )?({_CLASS})( ?({_NUMBERED}|\d+))?")
IDENTIFIER = _any(
    r".+ id|id .+|.+ (nr|#)|((injection|run|serving|presentation|std|standard) )?order"
)
TIME = _any(r"(sampl(e|ing) )?(date|time|date ?time|timestamp|year|month|day|datum|zeit)")
SPECTRAL = _any(r"wave ?len|wave ?num|wellen|raman ?shift")
AXIS = _any(
    rf"{SPECTRAL.pattern}|chem(ical)? ?shift|m/z|\bmz\b|\b2 ?(theta|θ)"
    r"|retention time|binding energy"
    r"|^\W*(nm|nanometers|µm|cm\^?-1|cm⁻¹|1/cm|ppm|k?ev|wl|wav|wn|lambda|λ|shift|rt|channel)\W*$"
)
FEATURE = _any(
    r"(metabolite|analyte|feature|variable|element|isotope|oxide|lipid|gene)s?( (id|name))?"
)
VALUES = _any(r"data|values?|con|conc\.?|concentrations?|means?|avg|average")
TOTAL = _any(r"(grand )?totals?|sum|summe|mean|average|avg|median|mittelwert|moyenne|somme")
GRADE = _any(r"low|high|poor|good|weak|strong|small|large|(below|above) average|faible|fort")
SPREAD = _any(
    r"sd|std|st ?dev|std dev|standard deviation|%? ?rsd ?%?|cv|min(imum)?|max(imum)?|n|count"
    r"|stabw|standardabweichung|[ée]cart type"
)
LIMIT = _any(r"l?lo[dq]|m?dl|(method )?detection limits?|limits? of (detection|quanti\w+)")
_LIMIT_OF = _any(r".+ (l?lo[dq]|mdl)|(l?lo[dq]|mdl) .+")
MULTIPLE = _any(r"sigma( value| level)?|coverage( factor)?")
FLUORESCENCE = _any(r"\b(ex|em|eem)\b|excitation|emission|fluoresc")

_AMOUNT = r"[kmµμunpfcd]?(g|mol|l|m|s|eq|bq|v|a|pa|hz|j)[23²³]?"
UNIT = _any(
    rf"{_AMOUNT}( ?(/| per | ) ?(100 ?)?{_AMOUNT}(-[123]|⁻[¹²³])?)*"
    r"|pp[mbt]v?|(wt|vol|at|mol)?\.? ?%"
    r"|‰|°[cf]?|deg ?c|k|a\.?u\.?|abs|cps|counts?|ntu|units?|cm-1|cm⁻¹|1/cm|min|h|k?ev|-|%[tr]"
)

ELEMENT = re.compile(
    r"(\d*(H|Li|Be|B|C|N|O|F|Na|Mg|Al|Si|P|S|Cl|K|Ca|Sc|Ti|V|Cr|Mn|Fe|Co|Ni|Cu|Zn|Ga|Ge|As|Se|Br|Rb"
    r"|Sr|Y|Zr|Nb|Mo|Pd|Ag|Cd|Sn|Sb|Te|I|Cs|Ba|La|Ce|Pr|Nd|Sm|Eu|Gd|Tb|Dy|Ho|Er|Tm|Yb|Lu|Hf|Ta|W|Pt"
    r"|Au|Hg|Tl|Pb|Bi|Th|U))(\d?O\d?)?( ?[(\[].*)?"
)

_ERROR = _any(
    r"(?P<before>% ?|rel(?:ative|\.)? ?)?(?:(?P<k>[123](?:\.\d+)?) ?[x*]? ?)?"
    r"(?P<word>errors?|errs?|uncertaint(?:y|ies)|uncert|unc|fehler|(?:mess)?unsicherheit"
    r"|stabw|standardabweichung|[ée]cart type|erreur|incertitude|incertidumbre"
    r"|95 ?% ?ci|ci ?95 ?%?"
    r"|st(?:andar)?d\.? ?(?:dev(?:iation)?"
    r"|err(?:or)?)|stdev|std|s\.?d|rsd|cv|sigma|sig|σ|sem"
    r"|(?-i:SE|se|u|U(?= k ?=))|±|\+/?-|(?<=\d)se?)\.?"
    r"(?: ?(?:k ?= ?)?(?P<k2>[123](?:\.\d+)?) ?(?:s|sd|se|σ|sigma)?)?"
    r"(?: (?:int|prop|abs))?(?P<after> ?%| rel)?"
)
_MAY_BE_ERROR = _any(r"err|fehler|s|c[aiv]|[uσ±+]")  # spares most headers the work
_BRACKETS = re.compile(r"[(\[]([^()\[\]]*)[)\]]")


class ErrorName(NamedTuple):
    """What a header such as ``Fe 2SE (ppm)`` says."""

    base: str
    multiple: float | None
    relative: bool
    unit: str


def plain(name: str) -> str:
    """Put single spaces between the words of ``Sample_ID``, ``SampleID`` or ``Sample.ID``."""
    name = re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-zD])", " ", name[:200])
    return " ".join(re.sub(r"[_:]|(?<!\d)\.|\.(?!\d)|(?<=\w)-(?=[^\W\d])", " ", name).split())


def split_unit(name: str) -> tuple[str, str]:
    """Part ``Fe (mg/kg)`` or ``Fe_ppm`` into the name and the unit."""
    for part in _BRACKETS.finditer(name):
        if UNIT.fullmatch(part[1].strip()) and name[: part.start()].strip() not in ("", "u"):
            return (name[: part.start()] + name[part.end() :]).strip(), part[1].strip()
    found = re.fullmatch(r"(.+)[ _,]+(pp[mbt]|(?:wt\.? ?)?%|\w+/[\w³]+)", name[:200])
    if found and UNIT.fullmatch(found[2]):
        return found[1].strip(" ,"), found[2]
    return name, ""


def error_names(name: str) -> list[ErrorName]:
    """Return every way to read ``name`` as the error of something."""
    bare, unit = split_unit(name[:200])
    if not _MAY_BE_ERROR.search(bare):
        return []
    bare = plain(re.sub(r"[()\[\],]", " ", re.sub(r"(?i)\bs\.d\.?", "sd", bare)))
    bare = re.sub(r"(?<=[a-z\d])(?=(SD|RSD|Error|Err)$)(?<! \d)(?<!^\d)", " ", bare)
    bare = re.sub(r"^([uU]) (.+) (k ?= ?[\d.]+)$", r"\2 \1 \3", bare)  # U(Fe), k = 2
    words = re.sub(r"(?<=[^\W\d])(?=[±%σ])", " ", bare).split()[:12]
    # The longest name first: "PC 2 sd" is the sd of "PC 2" before it is twice that of "PC".
    splits = [
        split
        for k in range(1, min(len(words), 5))
        for split in ((words[:-k], words[-k:]), (words[k:], words[:k]))
    ]
    readings = []
    for base, error in [*splits, ([], words)]:
        if found := _ERROR.fullmatch(" ".join(error).removesuffix(" of")):
            multiple = float(found["k"] or found["k2"] or 1.96 * ("95" in found["word"])) or None
            relative = found["before"] or found["after"] or found["word"].lower() in ("rsd", "cv")
            readings.append(ErrorName(" ".join(base), multiple, bool(relative), unit))
    return readings


def error_name(name: str, *, alone: bool = False) -> ErrorName | None:
    """The first reading of ``name`` as an error; with ``alone``, one that names nothing else."""
    readings = error_names(name)
    return next((e for e in readings if not (alone and e.base) or VALUES.fullmatch(e.base)), None)


def names_errors(name: str) -> bool:
    return error_name(name) is not None


def stem(name: str) -> str:
    """What a value column and its error column have in common."""
    bare = plain(re.sub(r"[()\[\],]", " ", split_unit(name)[0]))
    return " ".join(word for word in bare.split() if not VALUES.fullmatch(word)) or bare


def names_label(name: str) -> bool:
    """Whether a header is that of an id, a class or a time."""
    name = plain(name)
    return any(word.fullmatch(name) for word in (SAMPLE, NAME, COUNTER, CLASS, IDENTIFIER, TIME))


def never_measured(name: str) -> bool:
    """Whether a header is that of a name, a time or a detection limit, whatever lies under it."""
    name = plain(split_unit(name)[0])
    return any(word.fullmatch(name) for word in (SAMPLE, NAME, TIME, _LIMIT_OF))


def names_values(name: str) -> bool:
    """Whether a header such as ``Mean``, ``Conc. [ppb]`` or ``ppm`` names no feature."""
    unit = UNIT.fullmatch(name.strip("()[]")) and not ELEMENT.fullmatch(name)
    return bool(unit or VALUES.fullmatch(split_unit(name)[0]))
