"""How pages say "not found" and "for sale", in lower case."""

NOT_FOUND_PHRASES = (
    # English
    *("not found", "not be found", "n't be found", "cannot find", "can't find", "can not find"),
    *(
        "couldn't find",
        "could not find",
        "unable to find",
        "can't seem to find",
        "n't found",
        "nothing found",
    ),
    *("does not exist", "doesn't exist", "no longer exist", "no longer available", "no such "),
    *("page is missing", "page missing", "gone missing", "nothing here", "nothing was found", "been removed"),
    *("been deleted", "page is not available", "page isn't available", "page not available"),
    *("page unavailable", "page is unavailable", "content isn't available", "page is gone"),
    # German, Dutch and the Nordic languages
    *("nicht gefunden", "existiert nicht", "existiert leider nicht", "nicht mehr verfügbar", "gibt es nicht"),
    *("gibt es leider nicht", "nicht finden", "nicht vorhanden", "niet gevonden", "bestaat niet"),
    *("niet worden gevonden", "hittades inte", "inte hittas", "finns inte", "ikke fundet", "ikke funnet"),
    *("findes ikke", "finnes ikke", "ei löytynyt", "ei löydy"),
    # The Romance languages
    *("introuvable", "non trouvé", "pas trouvé", "pas été trouvé", "n'existe p", "no encontrad", "no existe"),
    *("no se encontr", "no se ha encontrado", "no se encuentra", "no se pudo encontrar", "non trovat"),
    *("non esiste", "non è stata trovata", "não encontrad", "não foi encontrad", "não existe"),
    *("nu a fost găsit", "no s'ha trobat"),
    # The Slavic languages, Hungarian, Greek and Turkish
    *("не найден", "не существует", "не знайден", "не існує", "не е намерена", "nie znaleziono"),
    *("nie została znaleziona", "nie istnieje", "nenalezen", "nebyla nalezena", "neexistuje", "nenašla"),
    *("nije pronađena", "nem található", "δεν βρέθηκε", "bulunamadı"),
    # Asia and the Middle East
    *("見つかりません", "存在しません", "不存在", "未找到", "找不到", "찾을 수 없", "존재하지 않"),
    *(
        "tidak ditemukan",
        "không tìm thấy",
        "ไม่พบ",
        "नहीं मिला",
        "غير موجود",
        "لم يتم العثور",
        "לא נמצא",
        "یافت نشد",
    ),
)

FOR_SALE_PHRASES = (
    *("domain is for sale", "domain may be for sale", "domain name is for sale", "website is for sale"),
    *("domain might be for sale", "domain is available for purchase", "domain is available for sale"),
    *("domain is parked", "domain has been parked", "page is parked", "parked free"),
    *("domain has expired", "domain name has expired", "domain is expired"),
    *(".com is for sale", ".net is for sale", ".org is for sale"),
    *("domain steht zum verkauf", "domain ist zu verkaufen", "domaine est à vendre", "dominio está en venta"),
    *("dominio está a la venta", "dominio è in vendita", "domínio está à venda", "domein is te koop"),
    *("domeinnaam is te koop", "домен продается", "домен продаётся", "domena jest na sprzedaż"),
    "域名正在出售",
)

# A registrar's own pages say these too.
SALES_PITCH_PHRASES = (
    *("buy this domain", "purchase this domain", "inquire about this domain", "offer on this domain"),
    *("domain for sale", "parked domain", "domain kaufen", "domain erwerben", "domaine à vendre"),
    *("acheter ce domaine", "dominio en venta", "comprar este dominio", "dominio in vendita", "域名出售"),
)

BLOCKED_PHRASES = (
    *("unusual traffic", "you are human", "you're human", "not a robot", "are you a robot"),
    *("in your country", "in your region", "in your location", "in ihrem land", "dans votre pays"),
)
