"""The words that masking hides in any letter case, and the capitalised words that it leaves alone.

A model stores only that it masks, so these lists are part of the saved format.
"""

from nativelang.core.labels import LANGUAGES
from nativelang.core.text.common_words import COMMON_WORDS

_COUNTRIES = """
afghanistan albania algeria america andorra angola argentina armenia australia austria azerbaijan bahrain
bangladesh belarus belgium benin bhutan bolivia bosnia botswana brazil britain brunei bulgaria burma burundi
cambodia cameroon canada chile china colombia congo croatia cuba cyprus czechia denmark ecuador egypt emirates
england eritrea estonia ethiopia finland france gabon gambia georgia germany ghana greece guatemala guinea
haiti herzegovina holland honduras hungary iceland india indonesia iran iraq ireland israel italy jamaica
japan jordan kazakhstan kenya korea kosovo kuwait kyrgyzstan laos latvia lebanon liberia libya liechtenstein
lithuania luxembourg macau macedonia madagascar malawi malaysia mali malta mauritania mauritius mexico moldova
monaco mongolia montenegro morocco mozambique myanmar namibia nepal netherlands nicaragua niger nigeria norway
oman pakistan palestine panama paraguay peru philippines poland portugal qatar romania russia rwanda scotland
senegal serbia singapore slovakia slovenia somalia spain sudan sweden switzerland syria taiwan tajikistan
tanzania thailand togo tunisia turkey turkmenistan uganda ukraine uruguay uzbekistan venezuela vietnam wales
yemen zambia zimbabwe uk usa uae ksa ussr eu africa asia europe scandinavia arabia siberia balkans
andalusia bavaria brittany catalonia flanders galicia kurdistan quebec sardinia sicily tibet tuscany
brasil catalunya deutschland ellada espana españa hellas italia nederland nihon nippon österreich polska
rossiya schweiz suisse sverige türkiye
antigua bahamas barbados belize chad comoros czechoslovakia djibouti dominica eswatini fiji greenland grenada
guyana hongkong kiribati lesotho maldives micronesia nauru palau samoa seychelles suriname swaziland timor
tonga trinidad tuvalu vanuatu vatican yugoslavia
"""
_PEOPLES = """
afghan african algerian american angolan arab arabian argentine argentinean argentinian asian australian
austrian bahraini bangladeshi bavarian belgian bolivian brazilian brit british briton cambodian cameroonian
canadian castilian catalonian chilean colombian congolese croat cuban cypriot dane dutchman ecuadorian
egyptian emirati englishman ethiopian european finn frenchman ghanaian guatemalan haitian hispanic honduran
indian iranian iraqi israeli jamaican jordanian kenyan kurd kuwaiti latin latino lebanese libyan macedonian
malaysian mexican moldovan moroccan nicaraguan nigerian nordic omani pakistani palestinian panamanian
paraguayan parisian peruvian qatari saudi scandinavian scot scottish senegalese serb sicilian singaporean slav
slavic slovakian slovene soviet spaniard sudanese swede swiss syrian tanzanian tunisian turk ugandan uruguayan
venezuelan yemeni farsi deutsch español français italiano
"""
# Capitals catch other towns. These are the ones that people also type in small letters.
_CITIES = """
amsterdam ankara athens baghdad bangkok barcelona beijing belgrade berlin bilbao bogota bogotá bordeaux
brussels bucharest budapest busan cairo caracas cologne copenhagen cracow delhi dubai dublin florence
frankfurt geneva hamburg hanoi helsinki hyderabad istanbul izmir jakarta jeddah kiev krakow kyiv kyoto lima
lisbon london lyon madrid manila marseille mecca milan moscow mumbai munich naples osaka oslo paris petersburg
porto prague riyadh rome santiago seoul seville shanghai sofia stockholm taipei tehran thessaloniki tokyo
turin valencia venice vienna warsaw zagreb zurich
"""
_PHRASES = """
abu dhabi, buenos aires, burkina faso, costa rica, czech republic, dominican republic, el salvador,
great britain, hong kong, ivory coast, latin america, new york, new zealand, north korea, puerto rico,
rio de janeiro, sao paulo, são paulo, sierra leone, south africa, south america, south korea, sri lanka,
united arab emirates, united kingdom, united states of america, united states,
antigua and barbuda, bosnia and herzegovina, cape verde, central african republic, cote d'ivoire,
côte d'ivoire, democratic republic of the congo, east timor, equatorial guinea, los angeles, new delhi,
north macedonia, northern ireland, papua new guinea, people's republic of china, republic of korea,
russian federation, san marino, são tomé and príncipe, south sudan, trinidad and tobago, viet nam
"""
_CAPITALISED = """
mr mrs ms miss dr sir sirs madam madame professor sincerely faithfully regards regarding wishes ok tv ps pm
monday tuesday wednesday thursday friday saturday sunday
january february march april june july august september october november december
"""

_NAMED = {*_COUNTRIES.split(), *_CITIES.split()}
_PLURALISED = {*_PEOPLES.split(), *(language.casefold() for language in LANGUAGES)}

ALWAYS_MASKED = frozenset(_NAMED | _PLURALISED | {f"{word}s" for word in _PLURALISED})
MASKED_PHRASES = tuple(" ".join(phrase.split()) for phrase in _PHRASES.split(","))
NEVER_MASKED = COMMON_WORDS["English"] | frozenset(_CAPITALISED.split())
